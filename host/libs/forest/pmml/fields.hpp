// PMML's fields: the inputs, and what a model derives from them.
#pragma once

#include <map>
#include <pugixml.hpp>

#include "host/libs/forest/packer.hpp"

namespace caper::forest::detail::pmml {

using Element = pugi::xml_node;
using namespace std::string_view_literals;

inline std::string_view text_of(Element element, const char* attribute,
                                const char* otherwise = "") {
  return element.attribute(attribute).as_string(otherwise);
}
/// Takes "true" and "false" too.
double number_from(std::string_view what, std::string_view text);
double number_of(Element element, const char* attribute, std::optional<double> otherwise = {});
/// Its child elements, but for extensions.
std::vector<Element> parts_of(Element element);

/// Of a model, an expression or a predicate within its like.
inline constexpr int kMaxNesting = 16;
void require_nesting(int depth, int most = kMaxNesting);

struct Input {
  /// What stands for a value of the file in a row. A string has its place in `names`.
  double code_of(std::string_view value);

  std::uint32_t feature = 0;
  bool is_string = false;
  bool is_discrete = false;
  std::vector<double> valid{};  ///< Empty if any value is.
  std::vector<double> marks_of_missing{};
  std::map<std::string, std::size_t, std::less<>> names{};
};

struct Outcome;

/// An input, or an earlier model's outcome, after steps that keep or reverse the order of values.
/// So a test of it is a test of an interval of the input, and the AFU needs no arithmetic.
struct Field {
  enum class Action : std::uint8_t { RoundToFloat, Add, Multiply, Divide, ReplaceMissing };
  struct Step {
    Action action;
    double operand = 0;
  };
  enum class Invalid : std::uint8_t { Refused, Missing, Kept };

  [[nodiscard]] double at(double value) const;
  [[nodiscard]] bool has_arithmetic() const;
  /// The inputs for which it lies in `wanted`.
  [[nodiscard]] Interval inputs_for(Interval wanted) const;

  Input* input = nullptr;
  const Outcome* outcome = nullptr;
  std::vector<Step> steps{};
  Invalid invalid = Invalid::Refused;
};

/// The fields that a model sees. One is read only when it is used, so others may be of any kind.
class Scope {
 public:
  explicit Scope(Scope* outer = nullptr) : outer_(outer) {}

  void define(std::string_view name, Field field) { fields_[name] = std::move(field); }
  /// A DerivedField or an OutputField, or the MiningField of a field from outside.
  void declare(Element element) { declared_[text_of(element, "name")] = element; }
  const Field& find(std::string_view name, int depth = 0);

 private:
  Field evaluate(Element expression, int depth);
  Field apply(Element expression, int depth);

  Scope* outer_;
  std::map<std::string_view, Element> declared_;
  std::map<std::string_view, Field> fields_;
};

}  // namespace caper::forest::detail::pmml

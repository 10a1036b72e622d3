#include <algorithm>

#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {

const View& OperatorCall::operator[](std::size_t slot) const {
  static const View kNone;
  return slot < in.size() ? in[slot] : kNone;
}

template <typename T>
const T* OperatorCall::find(std::string_view name, std::string_view kind) const {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end()) return nullptr;
  const T* value = std::get_if<T>(&found->second);
  if (value == nullptr) refuse("the attribute {} must be {}", name, kind);
  return value;
}

Index OperatorCall::integer(std::string_view name, std::optional<Index> otherwise) const {
  if (const auto* value = find<Index>(name, "an integer")) return *value;
  if (!otherwise) refuse("it needs the attribute {}", name);
  return *otherwise;
}

bool OperatorCall::flag(std::string_view name, bool otherwise) const {
  return integer(name, otherwise ? 1 : 0) != 0;
}

double OperatorCall::number(std::string_view name, double otherwise) const {
  const auto found = node.attributes.find(name);
  if (found != node.attributes.end() && std::holds_alternative<Index>(found->second)) {
    return static_cast<double>(integer(name));
  }
  const auto* value = find<double>(name, "a number");
  return value != nullptr ? *value : otherwise;
}

std::string OperatorCall::text(std::string_view name, const std::string& otherwise) const {
  const auto* value = find<std::string>(name, "a string");
  return value != nullptr ? *value : otherwise;
}

Shape OperatorCall::integers(std::string_view name, const Shape& otherwise) const {
  const auto* value = find<Shape>(name, "a list of integers");
  return value != nullptr ? *value : otherwise;
}

std::vector<double> OperatorCall::numbers(std::string_view name) const {
  const auto* value = find<std::vector<double>>(name, "a list of floats");
  return value != nullptr ? *value : std::vector<double>();
}

std::vector<std::string> OperatorCall::texts(std::string_view name) const {
  const auto* value = find<std::vector<std::string>>(name, "a list of strings");
  return value != nullptr ? *value : std::vector<std::string>();
}

Array OperatorCall::array(std::string_view name) const {
  const auto* value = find<Array>(name, "a tensor");
  return value != nullptr ? *value : Array();
}

Type OperatorCall::type(std::string_view name) const {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end() || !std::holds_alternative<std::string>(found->second)) {
    return type_numbered(integer(name));
  }
  for (int number = 0; number <= static_cast<int>(Type::Bool); ++number) {
    if (name_of(static_cast<Type>(number)) == text(name, "")) return static_cast<Type>(number);
  }
  refuse("there is no type {}", text(name, ""));
}

Type OperatorCall::require_one_type(std::size_t first, std::size_t end) const {
  for (std::size_t slot = first + 1; slot < std::min(end, in.size()); ++slot) {
    const Type own = slot == kB && node.narrowed ? node.narrowed->original : in[slot].type;
    if (!in[slot] || own == in[first].type) continue;
    refuse("input {} is {} and input {} is {}, but they must have one type", first,
           name_of(in[first].type), slot, name_of(own));
  }
  return in[first].type;
}

void OperatorCall::require_float(std::size_t slot) const {
  if (is_float(in[slot].type)) return;
  refuse("input {} is {}, but must be a float", slot, name_of(in[slot].type));
}

void OperatorCall::require_number(std::size_t slot) const {
  if (in[slot].type == Type::Bool) refuse("input {} is bool, but must be a number", slot);
}

void OperatorCall::require_rank(std::size_t slot, std::size_t least, std::size_t most) const {
  const View& view = (*this)[slot];
  if (!view || (view.rank() >= least && view.rank() <= most)) return;
  refuse("input {} has the shape {}, but must have {} {} dimensions", slot, text_of(view.shape),
         least == most         ? "just"
         : view.rank() < least ? "at least"
                               : "at most",
         view.rank() < least ? least : most);
}

void OperatorCall::require_shape(std::size_t slot, const Shape& shape) const {
  const View& view = (*this)[slot];
  if (!view || view.shape == shape) return;
  refuse("input {} has the shape {}, but must have {}", slot, text_of(view.shape), text_of(shape));
}

}  // namespace caper::graph::detail

#include "host/libs/forest/pmml/fields.hpp"

#include <cmath>

#include "host/libs/forest/numbers.hpp"

namespace caper::forest::detail::pmml {
namespace {

using enum Field::Action;

/// The least double of which `holds` is true, if it is also true of all greater ones; or NaN.
template <typename Test>
double least_where(Test holds) {
  const auto value_of = [](core::Key key) {
    return key < core::kZeroKey ? -core::magnitude_of(key) : core::magnitude_of(key);
  };
  if (!holds(Interval::kInfinity)) return std::nan("");
  core::Key low = core::key_of(-Interval::kInfinity), high = core::key_of(Interval::kInfinity);
  while (low < high) {
    const core::Key middle = low + (high - low) / 2;
    if (holds(value_of(middle))) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return value_of(low);
}

void treat(Field& field, Element mining_field) {
  if (text_of(mining_field, "outliers", "asIs") != "asIs")
    refuse("outliers must be taken as they are");
  if (field.input == nullptr) return;
  if (const auto replacement = mining_field.attribute("missingValueReplacement")) {
    field.steps.push_back({ReplaceMissing, field.input->code_of(replacement.value())});
  }
  const std::string_view invalid = text_of(mining_field, "invalidValueTreatment");
  if (invalid == "asMissing") field.invalid = Field::Invalid::Missing;
  if (invalid == "asIs") field.invalid = Field::Invalid::Kept;
}

void cast(Field& field, std::string_view type) {
  if (type == "float") field.steps.push_back({RoundToFloat});
  const bool is_exact =
      field.input != nullptr && field.input->is_discrete && !field.has_arithmetic();
  if (type != "float" && type != "double" && !type.empty() && !is_exact) {
    refuse("a conversion to {} is not supported", excerpt(type));
  }
}

}  // namespace

double number_from(std::string_view what, std::string_view text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n+")));
  return number_in<double>(what, text.substr(0, text.find_last_not_of(" \t\r\n") + 1));
}

double number_of(Element element, const char* attribute, std::optional<double> otherwise) {
  if (const auto given = element.attribute(attribute)) return number_from(attribute, given.value());
  if (!otherwise) refuse("a {} has no {}", element.name(), attribute);
  return *otherwise;
}

std::vector<Element> parts_of(Element element) {
  std::vector<Element> parts;
  for (const Element child : element.children()) {
    if (child.type() == pugi::node_element && child.name() != "Extension"sv) parts.push_back(child);
  }
  return parts;
}

void require_nesting(int depth, int most) {
  if (depth > most) refuse("it refers to itself, or is nested more than {} deep", most);
}

double Input::code_of(std::string_view value) {
  if (!is_string) return number_from("a field's value", value);
  return static_cast<double>(names.emplace(value, names.size()).first->second);
}

double Field::at(double value) const {
  for (const auto& [action, operand] : steps) {
    if (action == RoundToFloat) value = static_cast<float>(value);
    if (action == Add) value += operand;
    if (action == Multiply) value *= operand;
    if (action == Divide) value /= operand;
    if (action == ReplaceMissing && std::isnan(value)) value = operand;
  }
  return value;
}

bool Field::has_arithmetic() const {
  return std::ranges::any_of(steps, [](const Step& step) {
    return step.action != RoundToFloat && step.action != ReplaceMissing;
  });
}

Interval Field::inputs_for(Interval wanted) const {
  if (steps.empty()) return wanted;
  const double sign = at(Interval::kInfinity) > 0 ? 1 : -1;
  const double least = wanted.least == -Interval::kInfinity
                           ? wanted.least
                           : least_where([&](double x) { return at(sign * x) >= wanted.least; });
  const double most = wanted.most == Interval::kInfinity
                          ? wanted.most
                          : -least_where([&](double x) { return at(-sign * x) <= wanted.most; });
  return sign > 0 ? Interval{least, most} : Interval{-most, -least};
}

const Field& Scope::find(std::string_view name, int depth) {
  if (const auto known = fields_.find(name); known != fields_.end()) return known->second;
  const auto declared = declared_.find(name);
  const Element element = declared != declared_.end() ? declared->second : Element();
  Field field;
  if (!element || element.name() == "MiningField"sv) {
    if (outer_ == nullptr) refuse("the field {} is not defined", excerpt(name));
    field = outer_->find(name, depth);
    treat(field, element);
  } else {
    const std::vector<Element> parts = parts_of(element);
    if (parts.empty()) refuse("the field {} has no expression", excerpt(name));
    field = evaluate(parts.front(), depth + 1);
    cast(field, text_of(element, "dataType"));
  }
  return fields_[name] = std::move(field);
}

Field Scope::evaluate(Element expression, int depth) {
  require_nesting(depth);
  if (expression.name() != "FieldRef"sv && expression.name() != "Apply"sv) {
    refuse("the expression {} is not supported; export the pipeline as ONNX, for caper::onnx",
           excerpt(expression.name()));
  }
  Field field = expression.name() == "Apply"sv ? apply(expression, depth)
                                               : find(text_of(expression, "field"), depth);
  for (const char* name : {"mapMissingTo", "defaultValue"}) {
    if (expression.attribute(name))
      field.steps.push_back({ReplaceMissing, number_of(expression, name)});
  }
  return field;
}

Field Scope::apply(Element expression, int depth) {
  const std::string_view function = text_of(expression, "function");
  const std::vector<Element> parts = parts_of(expression);
  const auto is_constant = [&](std::size_t i) { return parts[i].name() == "Constant"sv; };
  const auto constant = [&](std::size_t i) {
    return number_from("a Constant", parts[i].child_value());
  };
  // An imputer: if x is missing, a constant, and else x.
  if (function == "if" && parts.size() == 3 && text_of(parts[0], "function") == "isMissing" &&
      is_constant(1) && parts[2].name() == "FieldRef"sv &&
      text_of(parts[0].child("FieldRef"), "field") == text_of(parts[2], "field")) {
    Field field = evaluate(parts[2], depth + 1);
    field.steps.push_back({ReplaceMissing, field.input != nullptr
                                               ? field.input->code_of(parts[1].child_value())
                                               : constant(1)});
    return field;
  }
  const bool is_arithmetic =
      function == "+" || function == "-" || function == "*" || function == "/";
  if (!is_arithmetic || parts.size() != 2 || is_constant(0) == is_constant(1) ||
      (function == "/" && is_constant(0))) {
    refuse(
        "the function {} is not supported here, where a field may only be shifted, scaled or "
        "imputed; export the pipeline as ONNX, for caper::onnx",
        excerpt(function));
  }
  const std::size_t place = is_constant(0) ? 0 : 1;
  const double operand = constant(place);
  Field field = evaluate(parts[1 - place], depth + 1);
  const bool scales = function == "*" || function == "/";
  if (!std::isfinite(operand) || (scales && operand == 0))
    refuse("{} has the operand {}", function, operand);
  if (function == "-" && place == 0) field.steps.push_back({Multiply, -1});
  field.steps.push_back({function == "*"   ? Multiply
                         : function == "/" ? Divide
                                           : Add,
                         function == "-" && place == 1 ? -operand : operand});
  return field;
}

}  // namespace caper::forest::detail::pmml

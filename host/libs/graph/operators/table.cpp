#include <algorithm>

#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

const std::map<std::string_view, const NativeOperator*>& natives() {
  static const auto kByName = [] {
    std::map<std::string_view, const NativeOperator*> all;
    for (const auto group :
         {elementwise_operators(), shaping_operators(), indexing_operators(), row_operators(),
          product_operators(), window_operators(), recurrent_operators(), quantising_operators()}) {
      for (const NativeOperator& native : group) all[native.name] = &native;
    }
    return all;
  }();
  return kByName;
}

}  // namespace

const NativeOperator* find_native(std::string_view name) {
  const auto found = natives().find(name);
  return found == natives().end() ? nullptr : found->second;
}

void check_form(const Node& node, std::size_t outputs) {
  const NativeOperator& native = *node.native;
  const std::size_t inputs = node.inputs.size();
  if (inputs > native.most_inputs) {
    refuse("it takes at most {} inputs, not {}", native.most_inputs, inputs);
  }
  const bool all = native.most_inputs == NativeOperator::kMany;
  for (std::size_t slot = 0; slot < std::max(native.least_inputs, all ? inputs : 0); ++slot) {
    if (slot >= inputs || node.inputs[slot] < 0) refuse("input {} is missing", slot);
  }
  if (outputs > native.most_outputs) {
    refuse("it gives at most {} outputs, not {}", native.most_outputs, outputs);
  }
  const std::string known = fmt::format(" {} ", native.attributes);
  for (const auto& [name, value] : node.attributes) {
    if (known.find(" " + name + " ") != std::string::npos) continue;
    refuse("it has no attribute {}{}{}", name, native.attributes.empty() ? "" : ", only ",
           native.attributes);
  }
}

std::string context_of(const Node& node) {
  return fmt::format("{} ({})", node.layer, node.operation);
}

Type type_numbered(Index number) {
  using enum Type;
  static const std::map<Index, Type> kKnown{
      {1, Float32}, {2, UInt8},   {3, Int8},     {4, UInt16},   {5, Int16},
      {6, Int32},   {7, Int64},   {9, Bool},     {10, Float16}, {11, Float64},
      {12, UInt32}, {13, UInt64}, {16, BFloat16}};
  if (const auto found = kKnown.find(number); found != kKnown.end()) return found->second;
  refuse("the element type {} is not supported", number == 8                    ? "string"
                                                 : number == 14 || number == 15 ? "complex"
                                                 : number >= 17 && number <= 20 ? "float8"
                                                 : number == 21 || number == 22
                                                     ? "of 4-bit integers"
                                                     : std::to_string(number));
}

}  // namespace caper::graph::detail

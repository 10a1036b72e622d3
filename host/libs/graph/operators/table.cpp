#include <algorithm>

#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

// In the order of Type.
constexpr std::array kOnnxNumbers{1,  10, 16, 11, 3,  5,  6,  7,  2,  4,  12, 13, 9,
                                  17, 18, 19, 20, 24, 27, 28, 23, 22, 26, 21, 25};

const std::map<std::string_view, const NativeOperator*>& natives() {
  static const auto kByName = [] {
    std::map<std::string_view, const NativeOperator*> all;
    for (const auto group : {elementwise_operators(),
                             shaping_operators(),
                             indexing_operators(),
                             row_operators(),
                             product_operators(),
                             window_operators(),
                             recurrent_operators(),
                             quantising_operators(),
                             converting_operators(),
                             activation_operators(),
                             host_function_operators(),
                             scattering_operators(),
                             selecting_operators(),
                             rearranging_operators(),
                             resizing_operators(),
                             sampling_operators(),
                             convolution_operators(),
                             einsum_operators(),
                             attention_operators(),
                             signal_operators(),
                             random_operators(),
                             sequence_operators(),
                             packing_operators(),
                             norm_operators(),
                             microsoft_transformer_operators(),
                             microsoft_quantised_operators()}) {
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

int number_of(Type type) { return kOnnxNumbers.at(static_cast<std::size_t>(type)); }

Type type_numbered(Index number) {
  if (const auto* found = std::ranges::find(kOnnxNumbers, number); found != kOnnxNumbers.end())
    return static_cast<Type>(found - kOnnxNumbers.begin());
  refuse("the element type {} is not supported", number == 8 ? "string"
                                                 : number == 14 || number == 15
                                                     ? "complex"
                                                     : std::to_string(number));
}

}  // namespace caper::graph::detail

// How operators have changed. One that is in no table here has only gained types, or attributes
// whose defaults keep its meaning. An attribute that is gone is refused by its name.
#include "host/libs/onnx/functions.hpp"
#include "host/libs/onnx/importer.hpp"

namespace caper::onnx::detail {
namespace {

/// An attribute that became an input.
struct AttributeToInput {
  std::string_view operation;  ///< Or the start of several.
  const char* attribute;
  std::size_t slot;
  Index since;
};

constexpr auto kAttributesToInputs = std::to_array<AttributeToInput>({
    {"Clip", "min", 1, 11},
    {"Clip", "max", 2, 11},
    {"DFT", "axis", 2, 20},
    {"Dropout", "ratio", 1, 12},
    {"Pad", "pads", 1, 11},
    {"Pad", "value", 2, 11},
    {"Reduce", "axes", 1, 18},
    {"Reshape", "shape", 1, 5},
    {"Slice", "starts", 1, 10},
    {"Slice", "ends", 2, 10},
    {"Slice", "axes", 3, 10},
    {"Split", "split", 1, 13},
    {"Squeeze", "axes", 1, 13},
    {"TopK", "k", 1, 10},
    {"Unsqueeze", "axes", 1, 13},
    {"Upsample", "scales", 1, 9},
});

/// Attributes that are gone, and the value at which they changed nothing.
constexpr auto kNeutralAttributes =
    std::to_array<std::pair<std::string_view, Index>>({{"spatial", 1}, {"is_test", 1}});

/// Operators that meant something else before.
constexpr auto kOldestOpsets = std::to_array<std::pair<std::string_view, Index>>(
    {{"PRelu", 7}, {"Scan", 9}, {"Tile", 6}, {"Upsample", 7}});

void move_to_input(Node& node, const AttributeToInput& change) {
  const auto entry = node.attributes.extract(change.attribute);
  if (!entry) return;
  node.inputs.resize(std::max(node.inputs.size(), change.slot + 1));
  graph::Value& input = node.inputs[change.slot];
  if (const auto* list = std::get_if<Shape>(&entry.mapped())) {
    input = node.list<Index>(*list);
  } else if (const auto* number = std::get_if<double>(&entry.mapped())) {
    input = node.graph.constant(Array::scalar(static_cast<float>(*number)));
  } else if (const auto* whole = std::get_if<Index>(&entry.mapped())) {
    input = node.list<Index>({*whole});
  } else if (const auto* numbers = std::get_if<std::vector<double>>(&entry.mapped())) {
    input = node.list(*numbers);
  } else {
    refuse("the attribute {} is of the wrong kind", change.attribute);
  }
}

}  // namespace

void upgrade(Node& node, Index opset) {
  const std::string& operation = node.proto.op_type();
  graph::Attributes& attributes = node.attributes;
  if (operation == "DFT" && opset < 20) attributes.emplace("axis", 1);
  for (const AttributeToInput& change : kAttributesToInputs) {
    if (operation.starts_with(change.operation) && opset < change.since)
      move_to_input(node, change);
  }
  if (auto sparse = attributes.extract("sparse_value"))
    attributes["value"] = std::move(sparse.mapped());
  if ((operation == "Softmax" || operation == "LogSoftmax" || operation == "Hardmax") &&
      opset < 13) {
    attributes.emplace("axis", 1);
    attributes.emplace("flatten", 1);
  }
  if (operation == "Resize" && opset < 11 && node.inputs.size() == 2) {
    node.inputs.insert(node.inputs.begin() + 1, graph::Value());
    attributes.emplace("coordinate_transformation_mode", "asymmetric");
    attributes.emplace("nearest_mode", "simple");
  }
  if (operation == "RoiAlign" && opset < 16)
    attributes.emplace("coordinate_transformation_mode", "output_half_pixel");
  if (operation == "HammingWindow" && opset < 29) {
    attributes.emplace("alpha", 25.0 / 46);
    attributes.emplace("beta", 21.0 / 46);
  }
  if (opset >= 9) return;
  attributes.erase("consumed_inputs");
  attributes.erase("output_sequence");
  // Without an axis, the old broadcasting is a case of today's.
  if (!attributes.contains("axis")) attributes.erase("broadcast");
  for (const auto& [name, neutral] : kNeutralAttributes) {
    const auto* value = graph::detail::attribute_in<Index>(attributes, name);
    if (value != nullptr && *value == neutral) attributes.erase(std::string(name));
  }
}

graph::Value apply_n_bits(Node& node) {
  graph::Values& in = node.inputs;
  in.resize(6);
  const auto* prepacked = graph::detail::attribute_in<Index>(node.attributes, "weight_prepacked");
  if (in[4] || (prepacked != nullptr && *prepacked != 0))
    refuse("g_idx and prepacked weights are not supported");
  node.attributes.erase("weight_prepacked");
  const graph::Value weights =
      node.apply("caper.UnpackWeights", {in[1], in[2], in[3]}, node.attributes);
  const graph::Value product = node.apply("MatMul", {in[0], weights});
  return in[5] ? node.apply("Add", {product, in[5]}) : product;
}

}  // namespace caper::onnx::detail

bool caper::onnx::supports(std::string_view domain, std::string_view operation,
                           std::int64_t opset) {
  using namespace detail;
  if (domain == kMachineLearning) return is_supported_machine_learning(std::string(operation));
  const std::string name = full_name(domain, operation);
  if (!is_own_domain(domain))
    return name == kMatMulNBits || graph::detail::find_native(name) != nullptr;
  const auto is_older = [&](const auto& entry) {
    return entry.first == name && opset < entry.second;
  };
  if (opset > kNewestOpset || std::ranges::any_of(kOldestOpsets, is_older)) return false;
  return has_bodies(name) || graph::detail::find_native(name) != nullptr ||
         has_library_body(name, opset);
}

// How operators have changed. One that is in no table here has only gained types, or attributes
// whose defaults keep its meaning. An attribute that is gone is refused by its name.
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
    {"Unsqueeze", "axes", 1, 13},
});

/// Attributes that are gone, and the value at which they changed nothing.
constexpr auto kNeutralAttributes =
    std::to_array<std::pair<std::string_view, Index>>({{"spatial", 1}, {"is_test", 1}});

void move_to_input(Node& node, const AttributeToInput& change) {
  const auto entry = node.attributes.extract(change.attribute);
  if (!entry) return;
  node.inputs.resize(std::max(node.inputs.size(), change.slot + 1));
  graph::Value& input = node.inputs[change.slot];
  if (const auto* list = std::get_if<Shape>(&entry.mapped())) {
    input = node.list<Index>(*list);
  } else if (const auto* number = std::get_if<double>(&entry.mapped())) {
    input = node.graph.constant(Array::scalar(static_cast<float>(*number)));
  } else {
    refuse("the attribute {} is of the wrong kind", change.attribute);
  }
}

}  // namespace

bool is_supported(const std::string& operation, Index opset) {
  // These two meant something else before.
  if ((operation == "Tile" && opset < 6) || (operation == "PRelu" && opset < 7)) return false;
  return graph::detail::find_native(operation) != nullptr;
}

void upgrade(Node& node, Index opset) {
  const std::string& operation = node.proto.op_type();
  graph::Attributes& attributes = node.attributes;
  for (const AttributeToInput& change : kAttributesToInputs) {
    if (operation.starts_with(change.operation) && opset < change.since)
      move_to_input(node, change);
  }
  if (auto sparse = attributes.extract("sparse_value"))
    attributes["value"] = std::move(sparse.mapped());
  if ((operation == "Softmax" || operation == "LogSoftmax") && opset < 13) {
    attributes.emplace("axis", 1);
    attributes.emplace("flatten", 1);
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

}  // namespace caper::onnx::detail

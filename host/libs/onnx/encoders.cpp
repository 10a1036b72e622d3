// The operators of ONNX-ML that turn categories and columns into features.
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "host/libs/onnx/machine_learning.hpp"

namespace caper::onnx::detail {
namespace {

/// Gives each element's place in a list of keys, or the list's length if it is not there.
class LookupOperator final : public graph::Operator {
 public:
  LookupOperator(const Node& node, const Array& keys, bool refuses_others)
      : name_(node.proto.op_type()),
        layer_(node.layer),
        has_floats_(keys.type() <= Type::Float64),
        count_(keys.size()),
        refuses_others_(refuses_others) {
    for (Index place = 0; const Index key : keys_of(keys)) places_[key] = place++;
  }

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::vector<graph::Spec> infer(
      const std::vector<graph::Spec>& inputs) const override {
    return {{Type::Int64, inputs.at(0).shape}};
  }

  void run(const std::vector<Array>& inputs, const std::vector<Array>& outputs) override {
    const std::span<Index> places = outputs[0].values<Index>();
    for (std::size_t i = 0; const Index key : keys_of(inputs[0])) {
      const auto found = places_.find(key);
      if (found == places_.end() && refuses_others_) {
        throw graph::InputError(
            layer_, fmt::format("element {} is a category that the encoder was not trained on", i));
      }
      places[i++] = found != places_.end() ? found->second : count_;
    }
  }

 private:
  /// Floats are known by their bits, with one zero and one NaN.
  [[nodiscard]] std::vector<Index> keys_of(const Array& array) const {
    const Array wide = array.copy_as(has_floats_ ? Type::Float64 : Type::Int64);
    if (!has_floats_) return {wide.values<Index>().begin(), wide.values<Index>().end()};
    std::vector<Index> keys;
    for (const double value : wide.values<double>())
      keys.push_back(std::isnan(value) ? -1 : std::bit_cast<Index>(value + 0.0));
    return keys;
  }

  std::string name_;
  std::string layer_;
  bool has_floats_;
  Index count_;
  bool refuses_others_;
  std::unordered_map<Index, Index> places_;
};

graph::Value look_up(Node& node, const Array& keys, bool refuses_others) {
  return node.graph.apply(std::make_shared<LookupOperator>(node, keys, refuses_others), node.inputs,
                          node.layer);
}

/// The list that a node has under `stem` and any of the endings for its type.
Array typed_list(const Node& node, const std::string& stem) {
  if (const Array tensor = attribute_or(node, stem + "_tensor", Array())) {
    if (tensor.shape().size() != 1) refuse("its {} are not a vector", stem);
    return tensor;
  }
  const std::vector<Index> integers = attribute_or(node, stem + "_int64s", Shape());
  const auto floats = attribute_or(node, stem + "_floats", std::vector<double>());
  if (integers.empty() == floats.empty())
    refuse("it needs just one list of numbers for its {}", stem);
  return floats.empty() ? Array(integers, {integers.size()})
                        : Array(floats, {floats.size()}).copy_as(Type::Float32);
}

}  // namespace

NodeOutputs apply_binariser(Node& node) {
  const graph::Value x = node.inputs[0];
  const Array threshold = Array::scalar(attribute_or(node, "threshold", 0.0));
  const graph::Value above =
      node.apply("Greater", {cast_to(node, x, Type::Float64), node.graph.constant(threshold)});
  return {{node.apply("CastLike", {above, x})}};
}

NodeOutputs apply_label_encoder(Node& node) {
  const Array keys = typed_list(node, "keys");
  const Array values = typed_list(node, "values");
  if (keys.size() != values.size())
    refuse("it has {} keys, but {} values", keys.size(), values.size());
  const Array otherwise =
      attribute_or(node, "default_tensor",
                   values.type() <= Type::Float64
                       ? Array::scalar(attribute_or(node, "default_float", -0.0))
                       : Array::scalar(attribute_or<Index>(node, "default_int64", -1)));
  const graph::Value last = node.apply(
      "Reshape", {node.graph.constant(otherwise.copy_as(values.type())), node.list<Index>({1})});
  const graph::Value table =
      node.apply("Concat", {node.graph.constant(values), last}, {{"axis", 0}});
  return {{node.apply("Gather", {table, look_up(node, keys, false)})}};
}

NodeOutputs apply_one_hot_encoder(Node& node) {
  const Array categories = typed_list(node, "cats");
  std::vector<Index> columns(static_cast<std::size_t>(categories.size()));
  std::iota(columns.begin(), columns.end(), 0);
  const graph::Value places = look_up(node, categories, attribute_or<Index>(node, "zeros", 1) == 0);
  const graph::Value hot = node.apply(
      "Equal", {node.apply("Unsqueeze", {places, node.list<Index>({-1})}), node.list(columns)});
  return {{cast_to(node, hot, Type::Float32)}};
}

/// Each input is cut, or filled with zeros, to its stated width.
NodeOutputs apply_vectoriser(Node& node) {
  const Shape widths = attribute_or(node, "inputdimensions", Shape());
  if (widths.size() != node.inputs.size())
    refuse("it has {} inputs, but {} inputdimensions", node.inputs.size(), widths.size());
  graph::Values parts;
  for (const Index width : widths) {
    if (width < 0) refuse("an input has the width {}", width);
    const graph::Value x = cast_to(node, node.inputs[parts.size()], Type::Float32);
    const graph::Value filled = node.apply(
        "Pad", {node.apply("Flatten", {as_rows(node, x)}), node.list<Index>({0, 0, 0, width})});
    parts.push_back(node.apply("Slice", {filled, node.list<Index>({0}), node.list<Index>({width}),
                                         node.list<Index>({1})}));
  }
  return {{node.apply("Concat", parts, {{"axis", 1}})}};
}

}  // namespace caper::onnx::detail

// Turning an ONNX model, node by node, into a graph.
#pragma once

#include <caper/onnx.hpp>

#include "host/libs/onnx/tensors.hpp"

namespace caper::onnx::detail {

inline constexpr Index kNewestOpset = 29;
inline constexpr std::string_view kMachineLearning = "ai.onnx.ml";

/// A node with its inputs found.
struct Node {
  /// Adds a native operator to the graph, under this node's layer.
  graph::Value apply(const std::string& name, const graph::Values& from,
                     graph::Attributes with = {}) {
    return graph.apply(name, from, std::move(with), layer);
  }
  template <typename T>
  graph::Value list(const std::vector<T>& values) {
    return graph.constant(Array(values, {values.size()}));
  }

  graph::Graph& graph;
  const ::onnx::NodeProto& proto;
  std::string layer;
  graph::Values inputs;
  graph::Attributes attributes;
  std::size_t outputs;
};

graph::Attributes take_attributes(::onnx::NodeProto& node, const TensorReader& reader);

/// Rewrites a node of an older opset as the newest has it.
void upgrade(Node& node, Index opset);
inline constexpr std::string_view kMatMulNBits = "com.microsoft.MatMulNBits";
/// As a MatMul, whose weights a session then unpacks once and stores as it does any others.
graph::Value apply_n_bits(Node& node);

inline bool has_bodies(std::string_view name) {
  return name == "If" || name == "Loop" || name == "Scan";
}
/// Refuses bodies that don't fit their node, and notes the number of its states. Gives them in
/// order.
std::vector<::onnx::GraphProto*> check_bodies(Node& node,
                                              std::map<std::string, ::onnx::GraphProto>& bodies);

bool is_supported_machine_learning(const std::string& operation);
struct NodeOutputs {
  graph::Values values;
  std::optional<Labels> labels{};  ///< Of the first.
};
NodeOutputs apply_machine_learning(Node& node);

/// Takes the weights out of `proto` as it goes.
Model import_model(::onnx::ModelProto& proto, const TensorReader& reader,
                   const LoadOptions& options);

}  // namespace caper::onnx::detail

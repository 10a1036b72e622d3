// Turning one of ONNX's nodes into a graph's.
#pragma once

#include <caper/onnx.hpp>

#include "host/libs/onnx/tensors.hpp"

namespace caper::onnx::detail {

inline constexpr Index kNewestOpset = 22;
inline constexpr std::string_view kMachineLearning = "ai.onnx.ml";

/// A node with its inputs found.
struct Node {
  const ::onnx::NodeProto& proto;
  std::string layer;
  graph::Values inputs;
  graph::Attributes attributes;
  std::size_t outputs;
};

graph::Attributes take_attributes(::onnx::NodeProto& node, const TensorReader& reader);

/// Whether an operator of ONNX's own domain can be had, as this opset defines it.
bool is_supported(const std::string& operation, Index opset);
/// Rewrites a node of an older opset as the newest has it.
void upgrade(Node& node, Index opset, graph::Graph& graph);

bool is_supported_machine_learning(const std::string& operation);
struct NodeOutputs {
  graph::Values values;
  std::optional<Labels> labels{};  ///< Of the first.
};
NodeOutputs apply_machine_learning(Node& node, graph::Graph& graph);

}  // namespace caper::onnx::detail

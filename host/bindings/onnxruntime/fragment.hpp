// Some of the nodes of ONNX Runtime's graph, as an ONNX model that Caper's importer can read.
#pragma once

#include <caper/graph.hpp>

#include "host/bindings/onnxruntime/api.hpp"

namespace caper::onnxruntime {

/// Nothing for a type that the provider leaves to ONNX Runtime.
std::optional<graph::Type> element_type(ONNXTensorElementDataType type);
std::optional<graph::Type> element_type(const Ort::ConstValueInfo& value);
/// The tensor's own elements.
graph::Array borrow(const Ort::ConstValue& tensor);

struct Fragment {
  /// Throws for what a model can't hold.
  Fragment(const Ort::ConstGraph& graph, const std::vector<Ort::ConstNode>& nodes,
           const std::vector<Ort::ConstValueInfo>& outputs);

  /// Throws graph::ModelError. With `weights`, copies of those are constants, and otherwise inputs.
  [[nodiscard]] graph::Graph import(bool with_weights) const;

  std::string model;
  /// The model's. Large constants are among them, as a model's bytes are limited to 2 GiB.
  std::vector<Ort::ConstValueInfo> inputs;
};

}  // namespace caper::onnxruntime

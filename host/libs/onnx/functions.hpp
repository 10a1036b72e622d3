// Functions: a model's own, and those by which the ONNX library defines some operators.
#pragma once

#include "host/libs/onnx/nodes.hpp"
#include "host/libs/onnx/tensors.hpp"

namespace caper::onnx::detail {

using Opsets = google::protobuf::RepeatedPtrField<::onnx::OperatorSetIdProto>;

/// That of ONNX's own domain.
Index opset_in(const Opsets& opsets, Index otherwise);

class ModelFunctions {
 public:
  explicit ModelFunctions(const ::onnx::ModelProto& model);

  /// Null if the node calls none.
  [[nodiscard]] const ::onnx::FunctionProto* called_by(const ::onnx::NodeProto& node) const;

 private:
  /// By name and overload.
  std::map<std::pair<std::string, std::string>, const ::onnx::FunctionProto*> functions_;
};

/// The function's nodes, with the call's attributes in place of the references to them.
Nodes nodes_for(const ::onnx::FunctionProto& function, const ::onnx::NodeProto& call);

bool has_library_body(std::string_view operation, Index opset);
/// Adds the attributes' defaults to `call`.
::onnx::FunctionProto library_body(::onnx::NodeProto& call, Index opset,
                                   const std::vector<Type>& inputs);

}  // namespace caper::onnx::detail

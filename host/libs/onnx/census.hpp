#pragma once

#include <caper/onnx.hpp>

#include "host/libs/onnx/functions.hpp"

namespace caper::onnx::detail {

/// Refuses a model that is too large once its functions are inlined, or that has operators which
/// are not supported. It names them all.
void require_operators(const ::onnx::ModelProto& model, const ModelFunctions& functions,
                       const LoadOptions& options);

}  // namespace caper::onnx::detail

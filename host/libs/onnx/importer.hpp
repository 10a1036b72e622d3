#pragma once

#include "host/libs/onnx/nodes.hpp"

namespace caper::onnx::detail {

/// Takes the weights out of `model` as it goes.
Model import_model(::onnx::ModelProto& model, const TensorReader& reader,
                   const LoadOptions& options);

}  // namespace caper::onnx::detail

#pragma once

#include <caper/graph.hpp>

#include "host/bindings/onnxruntime/api.hpp"

namespace caper::onnxruntime {

/// From the provider's entries among a session's. Throws std::invalid_argument.
graph::Options options_from(const OrtSessionOptions& session);

}  // namespace caper::onnxruntime

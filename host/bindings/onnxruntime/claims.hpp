#pragma once

#include "host/bindings/onnxruntime/api.hpp"

namespace caper::onnxruntime {

/// The groups of nodes that Caper takes. No path leaves a group and comes back to it.
std::vector<std::vector<Ort::ConstNode>> claims_in(const Ort::ConstGraph& graph,
                                                   const OrtLogger& logger);

}  // namespace caper::onnxruntime

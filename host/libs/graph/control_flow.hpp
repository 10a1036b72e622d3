// If, Loop and Scan, on arrays. A body takes the node's inputs in their order, and those end with
// the values that it reads from the graph around it.
#pragma once

#include "host/libs/graph/graph_impl.hpp"

namespace caper::graph::detail {

using RunBody = std::function<std::vector<Array>(const GraphImpl& body, std::vector<Array> inputs)>;

/// Throws ModelError, and what `run_body` throws.
std::vector<Array> run_control_flow(const Node& node, const std::vector<Array>& inputs,
                                    const RunBody& run_body);

}  // namespace caper::graph::detail

// In ONNX's QDQ form, a quantised layer is a float product of two DequantizeLinear nodes.
#pragma once

#include <set>

#include "host/libs/graph/graph_impl.hpp"

namespace caper::graph::detail {

/// The values that are such products' weights. Folding them would lose their bytes.
std::set<Index> dequantised_weights(const GraphImpl& impl);
/// Multiplies the bytes instead, and then scales the sums. It leaves dead and constant nodes.
void use_integer_products(GraphImpl& impl);

}  // namespace caper::graph::detail

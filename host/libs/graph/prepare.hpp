// What is done to a graph once, whatever its inputs' shapes.
#pragma once

#include "host/libs/graph/graph_impl.hpp"

namespace caper::graph::detail {

/// Works out the nodes of constants alone, and folds a batch norm into the convolution before it.
/// Quantised layers keep their bytes, if the card multiplies those.
void fold_constants(GraphImpl& impl, const tensor::Capabilities& capabilities);
/// Copies the products' weights to the layout and the type in which the card takes them best.
void store_weights(GraphImpl& impl, const tensor::Capabilities& capabilities,
                   tensor::Precision precision);

}  // namespace caper::graph::detail

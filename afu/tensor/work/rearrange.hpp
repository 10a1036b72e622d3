#pragma once

#include "afu/tensor/kernels/kernels.hpp"

namespace caper::tensor::core {

/// Copies a tile from one layout in the scratchpad to another. Strides are in elements.
void rearrange(const Kernels& kernels, const void* from, const Dims& from_strides, void* to,
               const Dims& to_strides, const Dims& extent, Index element_bytes = sizeof(float));

}  // namespace caper::tensor::core

// Whether tensors share bytes. Views that only interleave, such as a matrix's halves, do not.
#pragma once

#include "afu/tensor/isa/plan/view.hpp"

namespace caper::tensor::core {

/// The question is NP-complete, so strides that defeat a short search give Unknown.
enum class Overlap : std::uint8_t { No, Yes, Unknown };

Overlap overlap(const View& a, const View& b);
Overlap overlap_with_itself(const View& view);

/// The first byte of a tensor that is not empty, and the one after its last.
std::array<std::uint64_t, 2> bounds_of(const View& view);

}  // namespace caper::tensor::core

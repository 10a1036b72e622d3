// One instruction set's members of Kernels.
#pragma once

#include "afu/tensor/kernels/lanes.hpp"

namespace caper::tensor::core::CAPER_ISA {

inline constexpr Index kPanel = 2 * kLanes;
/// AVX-512 has the registers for four vectors in a row, and then loads less for each multiply.
inline constexpr Index kWidePanel = kLanes == 16 ? 2 * kPanel : kPanel;
/// So many rows of a wide panel fill the registers.
inline constexpr Index kMostRows = 6;
inline constexpr Index kFloatsInLine = 16;

HWY_INLINE bool are_consecutive(const std::int32_t* taps, Index count) {
  std::int32_t gaps = 0;
  for (Index k = 1; k < count; ++k) gaps |= taps[k] ^ (taps[k - 1] + 1);
  return gaps == 0;
}

/// A block of under four rows would wait on its own sums, so the last ones share the shortfall.
HWY_INLINE Index rows_in_block(Index left, Index most) {
  return left > 3 * most ? most : divide_up(left, divide_up(left, most));
}

void widen(const std::byte* from, const View& format, float* to, Index count);
void narrow(const float* from, const View& format, std::byte* to, Index count);
void round(const float* from, const View& format, Precision precision, float* to, Index count);
void quantise(const float* from, float scale, float zero_point, std::uint8_t* to, Index count);
void transpose(const float* from, Index from_pitch, float* to, Index to_pitch, Index rows,
               Index columns);
void multiply(const Multiplication& task);
/// Does the first columns of a product if it has few rows, and says how many.
Index stream(const Multiplication& task);
void multiply_bytes(const ByteMultiplication& task);
void finish(const Operation& operation, const Epilogue& task);
void map(const Operation& operation, const float* const* inputs, float* out, Index count);
void row_pass(const Operation& operation, int pass, const RowPiece& piece, RowState& state);
void weigh(const Scores& task);
void pool(Feature kind, const Pooling& task);
void convolve_depthwise(const DepthwiseRow& task);

extern const Kernels kKernels;

}  // namespace caper::tensor::core::CAPER_ISA

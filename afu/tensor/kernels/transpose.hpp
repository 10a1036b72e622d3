#pragma once

#include "afu/tensor/kernels/lanes.hpp"

namespace caper::tensor::core::CAPER_ISA {

inline constexpr Index kBlock = kLanes >= 8 ? 8 : kLanes >= 4 ? 4 : 1;

inline constexpr hn::CappedTag<float, kBlock> kBlockRow;

/// Gives `take` each column of a square of kBlock elements in turn, with its number.
template <typename Take>
HWY_INLINE void transpose_block(const float* from, Index from_pitch, Take take) {
#if HWY_TARGET == HWY_SCALAR
  static_cast<void>(from_pitch);
  take(0, hn::LoadU(kBlockRow, from));
#else
  constexpr auto kRow = kBlockRow;
  constexpr hn::Repartition<double, decltype(kRow)> kPairs;
  // A vector has four elements of one row, and any more are from the row four below.
  const auto quarter = [&](Index row, Index column) {
    const float* first = from + row * from_pitch + column;
#if HWY_MAX_BYTES >= 32
    constexpr hn::Half<decltype(kRow)> kFour;
    return hn::Combine(kRow, hn::LoadU(kFour, first + 4 * from_pitch), hn::LoadU(kFour, first));
#else
    return hn::LoadU(kRow, first);
#endif
  };
#pragma GCC unroll 2
  for (Index column = 0; column < kBlock; column += 4) {
    const auto put = [&](Index row, auto upper_rows, auto lower_rows) {
      const auto a = hn::BitCast(kPairs, upper_rows);
      const auto b = hn::BitCast(kPairs, lower_rows);
      take(column + row, hn::BitCast(kRow, hn::InterleaveLower(kPairs, a, b)));
      take(column + row + 1, hn::BitCast(kRow, hn::InterleaveUpper(kPairs, a, b)));
    };
    const auto r0 = quarter(0, column), r1 = quarter(1, column);
    const auto r2 = quarter(2, column), r3 = quarter(3, column);
    put(0, hn::InterleaveLower(kRow, r0, r1), hn::InterleaveLower(kRow, r2, r3));
    put(2, hn::InterleaveUpper(kRow, r0, r1), hn::InterleaveUpper(kRow, r2, r3));
  }
#endif
}

/// to[j][i] = from[i][j], with nothing beside them touched.
HWY_INLINE void transpose_tile(const float* from, Index from_pitch, float* to, Index to_pitch,
                               Index rows, Index columns) {
  if (rows < kBlock || columns < kBlock) {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) to[j * to_pitch + i] = from[i * from_pitch + j];
    }
    return;
  }
  // A last block overlaps the one before it.
  constexpr Index kBand = 512;
  for (Index band = 0; band < rows; band += kBand) {
    for (Index column = 0; column < columns; column += kBlock) {
      const Index j = HWY_MIN(column, columns - kBlock);
      for (Index row = band; row < HWY_MIN(rows, band + kBand); row += kBlock) {
        const Index i = HWY_MIN(row, rows - kBlock);
        transpose_block(from + i * from_pitch + j, from_pitch, [&](Index k, auto turned) {
          hn::StoreU(turned, kBlockRow, to + (j + k) * to_pitch + i);
        });
      }
    }
  }
}

}  // namespace caper::tensor::core::CAPER_ISA

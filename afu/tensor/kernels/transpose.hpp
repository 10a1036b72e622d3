#pragma once

#include "afu/tensor/kernels/lanes.hpp"

namespace caper::tensor::core::CAPER_ISA {

inline constexpr Index kBlock = kLanes >= 8 ? 8 : kLanes >= 4 ? 4 : 1;

inline constexpr hn::CappedTag<float, kBlock> kBlockRow;

#if HWY_TARGET != HWY_SCALAR
/// Four elements from each of the rows 0, 4, 8 and so on.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_quarters(Tag tag, const float* from, Index pitch) {
  constexpr auto kCount = static_cast<Index>(hn::MaxLanes(Tag()));
  if constexpr (kCount == 4) {
    return hn::LoadU(tag, from);
  } else {
    constexpr hn::Half<Tag> kHalf;
    return hn::Combine(tag, load_quarters(kHalf, from + kCount / 2 * pitch, pitch),
                       load_quarters(kHalf, from, pitch));
  }
}

/// Gives `take` four columns of a vector's worth of rows in turn, each with its number.
template <typename Tag, typename Take>
HWY_INLINE void transpose_four(Tag tag, const float* from, Index pitch, Take take) {
  constexpr hn::Repartition<double, Tag> kPairs;
  const auto put = [&](Index column, auto upper_rows, auto lower_rows) {
    const auto a = hn::BitCast(kPairs, upper_rows);
    const auto b = hn::BitCast(kPairs, lower_rows);
    take(column, hn::BitCast(tag, hn::InterleaveLower(kPairs, a, b)));
    take(column + 1, hn::BitCast(tag, hn::InterleaveUpper(kPairs, a, b)));
  };
  const auto r0 = load_quarters(tag, from, pitch), r1 = load_quarters(tag, from + pitch, pitch);
  const auto r2 = load_quarters(tag, from + 2 * pitch, pitch);
  const auto r3 = load_quarters(tag, from + 3 * pitch, pitch);
  put(0, hn::InterleaveLower(tag, r0, r1), hn::InterleaveLower(tag, r2, r3));
  put(2, hn::InterleaveUpper(tag, r0, r1), hn::InterleaveUpper(tag, r2, r3));
}
#endif

/// The same for all the columns of a square of kBlock elements.
template <typename Take>
HWY_INLINE void transpose_block(const float* from, Index from_pitch, Take take) {
#if HWY_TARGET == HWY_SCALAR
  static_cast<void>(from_pitch);
  take(0, hn::LoadU(kBlockRow, from));
#else
#pragma GCC unroll 2
  for (Index first = 0; first < kBlock; first += 4) {
    transpose_four(kBlockRow, from + first, from_pitch,
                   [&](Index column, auto turned) { take(first + column, turned); });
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

// Arithmetic on shapes and strides.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>

#include "afu/tensor/isa/layout.hpp"

namespace caper::tensor::core {

// The last four dimensions, as an image and as a stack of matrices.
inline constexpr std::size_t kImage = 2, kChannel = 3, kHeight = 4, kWidth = 5;
inline constexpr std::size_t kHead = 3, kRow = 4, kColumn = 5;

constexpr Index bytes_of(DataType type) {
  constexpr std::array<Index, 9> kBytes{4, 2, 2, 1, 4, 8, 1, 8, 1};
  return kBytes[static_cast<std::size_t>(type)];
}
constexpr bool is_float(DataType type) { return type <= DataType::BFloat16; }
constexpr bool is_byte(DataType type) { return type == DataType::Int8 || type == DataType::UInt8; }
/// Whether it stands for a real number, as a float or with a scale.
constexpr bool is_real(DataType type) { return type <= DataType::Int32 || is_byte(type); }

constexpr Index divide_up(Index value, Index unit) { return (value + unit - 1) / unit; }
constexpr Index round_up(Index value, Index unit) { return divide_up(value, unit) * unit; }

/// Of the dimensions from `first` up to `end`. It stops at 2^62, above every limit.
constexpr Index product(const Dims& dims, std::size_t first = 0, std::size_t end = kRank) {
  constexpr Index kCeiling = Index{1} << 62;
  Index result = 1;
  for (std::size_t axis = first; axis < end; ++axis) {
    if (__builtin_mul_overflow(result, dims[axis], &result) || result > kCeiling) result = kCeiling;
  }
  return result;
}

constexpr Index dot(const Dims& position, const Dims& strides) {
  Index sum = 0;
  for (std::size_t axis = 0; axis < kRank; ++axis) sum += position[axis] * strides[axis];
  return sum;
}

constexpr Dims dense_strides(const Dims& shape) {
  Dims strides{};
  for (std::size_t axis = 0; axis < kRank; ++axis) {
    if (shape[axis] > 1) strides[axis] = product(shape, axis + 1);
  }
  return strides;
}

constexpr std::uint64_t address_at(const View& view, Index elements) {
  return view.address + static_cast<std::uint64_t>(elements * bytes_of(view.type));
}

/// `count` positions of one dimension, from `begin`.
constexpr View sliced(View view, std::size_t axis, Index begin, Index count) {
  view.address = address_at(view, begin * view.strides[axis]);
  view.shape[axis] = count;
  if (count == 1) view.strides[axis] = 0;
  return view;
}

/// With these of its dimensions as the last ones, in this order. The others are dropped.
constexpr View picked(const View& view, std::initializer_list<std::size_t> axes) {
  View result = view;
  result.shape = kOnes;
  result.strides = {};
  result.rank = static_cast<std::uint8_t>(axes.size());
  std::size_t to = kRank - axes.size();
  for (const std::size_t from : axes) {
    result.shape[to] = view.shape[from];
    result.strides[to++] = view.strides[from];
  }
  return result;
}

/// How far a window's taps reach, on the height (0) or the width (1), from `outputs` places.
constexpr Index reach(const Window& window, std::size_t side, Index outputs) {
  return (outputs - 1) * window.stride[side] +
         Index{window.kernel[side] - 1} * window.dilation[side] + 1;
}

/// The same, and a few places more up to the next window. Without those, the rows of an image that
/// is wanted whole could fall just short of making one run.
constexpr Index span_of(const Window& window, std::size_t side, Index outputs) {
  return reach(window, side, outputs) + std::min(window.stride[side] - 1, 3);
}

/// What both ends together need, for ceil(size / stride) outputs.
constexpr Index same_padding(const Window& window, std::size_t side, Index size) {
  return std::max<Index>(reach(window, side, divide_up(size, window.stride[side])) - size, 0);
}

/// The part of an input that some outputs' windows cover, without the padding.
struct Patch {
  Index begin;
  Index count;
  Index skipped;  ///< The padding before it.
};

constexpr Patch patch_of(const Window& window, std::size_t side, Index first, Index outputs,
                         Index size) {
  const Index start = first * window.stride[side] - window.before[side];
  const Index begin = std::clamp<Index>(start, 0, size);
  const Index end = std::clamp<Index>(start + span_of(window, side, outputs), 0, size);
  return {begin, end - begin, end == begin ? 0 : begin - start};
}

}  // namespace caper::tensor::core

// Arithmetic on shapes, axes and strides.
#pragma once

#include <caper/graph/array.hpp>

#include "host/base/refusal.hpp"

namespace caper::graph::detail {

using Index = std::int64_t;

inline constexpr std::size_t kMostDimensions = 16;
inline constexpr std::int64_t kMostElements = (std::int64_t{1} << 31) - 1;

std::string text_of(const Shape& shape);
/// Refuses a shape past the limits.
Index count_of(const Shape& shape);
Shape row_major_strides(const Shape& shape);
Shape filled(std::size_t count, Index value);
/// `first`, `first` + 1 and so on, up to `end`.
Shape counting(std::size_t first, std::size_t end);
Shape part_of(const Shape& shape, std::size_t first, std::size_t end);
Shape joined(Shape first, const Shape& second);
Shape broadcast_shape(const Shape& a, const Shape& b);
/// Refuses one out of range. A negative one counts from the end.
std::size_t axis_in(Index axis, std::size_t rank);
/// Sorted. Refuses one that is given twice.
Shape axes_in(const Shape& axes, std::size_t rank);
/// The axes that are not among the sorted `axes`, and then those.
Shape with_last(const Shape& axes, std::size_t rank);
Shape with_first(std::size_t axis, std::size_t rank);
Shape inverse_of(const Shape& permutation);
/// The offset of each element, in row-major order.
std::vector<Index> offsets_of(const Shape& shape, const Shape& strides);

}  // namespace caper::graph::detail

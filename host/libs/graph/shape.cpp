#include "host/libs/graph/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace caper::graph::detail {

std::string text_of(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Index count_of(const Shape& shape) {
  if (shape.size() > kMostDimensions) {
    refuse("a tensor has {} dimensions, and the limit is {}", shape.size(), kMostDimensions);
  }
  // An empty tensor is held to the limit too, or its strides could overflow.
  Index count = 1;
  bool empty = false;
  for (const Index size : shape) {
    if (size < 0) refuse("the shape {} has a negative size", text_of(shape));
    empty |= size == 0;
    if (__builtin_mul_overflow(count, std::max<Index>(size, 1), &count) || count > kMostElements) {
      refuse("the shape {} is past the limit of {} elements", text_of(shape), kMostElements);
    }
  }
  return empty ? 0 : count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides = shape;
  Index stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<Index>(shape[axis], 1);
  }
  return strides;
}

Shape filled(std::size_t count, Index value) { return std::vector<Index>(count, value); }

Shape counting(std::size_t first, std::size_t end) {
  Shape numbers = filled(end - first, 0);
  std::iota(numbers.begin(), numbers.end(), static_cast<Index>(first));
  return numbers;
}

Shape part_of(const Shape& shape, std::size_t first, std::size_t end) {
  return std::vector<Index>(shape.begin() + static_cast<Index>(first),
                            shape.begin() + static_cast<Index>(end));
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  Shape both = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    Index& size = both[both.size() - shorter.size() + axis];
    if (size == 1) size = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != size) {
      refuse("the shapes {} and {} don't broadcast together", text_of(a), text_of(b));
    }
  }
  return both;
}

std::size_t axis_in(Index axis, std::size_t rank) {
  const auto count = static_cast<Index>(rank);
  if (axis < -count || axis >= count) refuse("{} dimensions have no axis {}", rank, axis);
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

Shape axes_in(const Shape& axes, std::size_t rank) {
  Shape sorted = axes;
  for (Index& axis : sorted) axis = static_cast<Index>(axis_in(axis, rank));
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    refuse("the axis {} is given twice", *twice);
  }
  return sorted;
}

Shape with_last(const Shape& axes, std::size_t rank) {
  Shape order = counting(0, rank);
  std::erase_if(order, [&](Index axis) { return std::ranges::binary_search(axes, axis); });
  return joined(std::move(order), axes);
}

Shape with_first(std::size_t axis, std::size_t rank) {
  return joined(joined({axis}, counting(0, axis)), counting(axis + 1, rank));
}

Shape inverse_of(const Shape& permutation) {
  Shape inverse = permutation;
  for (std::size_t axis = 0; axis < permutation.size(); ++axis) {
    inverse[static_cast<std::size_t>(permutation[axis])] = static_cast<Index>(axis);
  }
  return inverse;
}

std::vector<Index> offsets_of(const Shape& shape, const Shape& strides) {
  if (count_of(shape) == 0) return {};
  std::vector<Index> offsets{0};
  offsets.reserve(static_cast<std::size_t>(count_of(shape)));
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::size_t inner = offsets.size();
    for (Index position = 1; position < shape[axis]; ++position) {
      for (std::size_t i = 0; i < inner; ++i) {
        offsets.push_back(offsets[i] + position * strides[axis]);
      }
    }
  }
  return offsets;
}

}  // namespace caper::graph::detail

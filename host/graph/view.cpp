#include "graph/view.hpp"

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

Shape inverse_of(const Shape& permutation) {
  Shape inverse = permutation;
  for (std::size_t axis = 0; axis < permutation.size(); ++axis) {
    inverse[static_cast<std::size_t>(permutation[axis])] = static_cast<Index>(axis);
  }
  return inverse;
}

View View::of(const Array& array) {
  return {.buffer = kOutside,
          .type = array.type(),
          .shape = array.shape(),
          .strides = array.strides(),
          .base = static_cast<std::byte*>(array.data())};
}

bool View::operator==(const View& other) const {
  if (buffer != other.buffer || type != other.type || offset != other.offset ||
      shape != other.shape)
    return false;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

bool View::is_row_major() const {
  Index stride = 1;
  for (std::size_t axis = rank(); axis-- > 0;) {
    if (shape[axis] > 1 && strides[axis] != stride) return size() == 0;
    stride *= shape[axis];
  }
  return true;
}

Shape View::stride_order() const {
  // An axis that has no say stays where it is.
  Shape order = counting(0, rank());
  Shape movable = order;
  const auto stride = [&](Index axis) { return std::abs(strides[static_cast<std::size_t>(axis)]); };
  std::erase_if(movable, [&](Index axis) { return extent(axis) <= 1 || stride(axis) == 0; });
  Shape sorted = movable;
  std::ranges::stable_sort(sorted, std::greater(), stride);
  for (std::size_t i = 0; i < movable.size(); ++i) {
    order[static_cast<std::size_t>(movable[i])] = sorted[i];
  }
  return order;
}

View View::permuted(const Shape& axes) const {
  View view = *this;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    view.shape[axis] = shape[static_cast<std::size_t>(axes[axis])];
    view.strides[axis] = strides[static_cast<std::size_t>(axes[axis])];
  }
  return view;
}

View View::transposed() const {
  View view = *this;
  std::swap(view.shape[rank() - 2], view.shape[rank() - 1]);
  std::swap(view.strides[rank() - 2], view.strides[rank() - 1]);
  return view;
}

View View::sliced(std::size_t axis, Index first, Index count, Index step) const {
  View view = *this;
  if (count > 0) view.offset += first * strides[axis];
  if (count > 1) view.strides[axis] *= step;
  view.shape[axis] = count;
  return view;
}

View View::at(std::size_t axis, Index position) const {
  View view = sliced(axis, position, 1);
  view.shape.erase(view.shape.begin() + static_cast<Index>(axis));
  view.strides.erase(view.strides.begin() + static_cast<Index>(axis));
  return view;
}

View View::with_axis(std::size_t axis) const {
  View view = *this;
  view.shape.insert(view.shape.begin() + static_cast<Index>(axis), 1);
  view.strides.insert(view.strides.begin() + static_cast<Index>(axis), 0);
  count_of(view.shape);
  return view;
}

View View::broadcast(const Shape& to) const {
  if (shape == to) return *this;
  count_of(to);
  if (broadcast_shape(shape, to) != to) {
    refuse("the shape {} does not broadcast to {}", text_of(shape), text_of(to));
  }
  View view = *this;
  view.shape = to;
  view.strides = filled(to.size(), 0);
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1) view.strides[to.size() - rank() + axis] = strides[axis];
  }
  return view;
}

std::optional<View> View::reshaped(const Shape& to) const {
  if (count_of(to) != size()) refuse("{} can't be reshaped to {}", text_of(shape), text_of(to));
  View view = *this;
  view.shape = to;
  view.strides = row_major_strides(to);
  if (size() <= 1) return view;
  // From the last axis on: `left` elements, `stride` apart, are what the old axes have to give.
  std::size_t old = rank();
  Index left = 1;
  Index stride = 1;
  for (std::size_t axis = to.size(); axis-- > 0;) {
    while (left % to[axis] != 0) {
      --old;
      if (shape[old] == 1) continue;
      if (left == 1) stride = strides[old];
      if (strides[old] != stride * left) return std::nullopt;
      left *= shape[old];
    }
    view.strides[axis] = stride;
    stride *= to[axis];
    left /= to[axis];
  }
  return view;
}

Array View::array(std::shared_ptr<const void> owner) const {
  return Array::borrow(data(), type, shape, strides, std::move(owner));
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

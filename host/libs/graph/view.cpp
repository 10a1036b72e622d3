#include "host/libs/graph/view.hpp"

#include <algorithm>

namespace caper::graph::detail {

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
  Shape order = counting(0, rank());
  if (is_row_major() && size() != 0) return order;
  // An axis of size 1 or stride 0 keeps its position.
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

}  // namespace caper::graph::detail

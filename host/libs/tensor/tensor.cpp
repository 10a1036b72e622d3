#include <fmt/ranges.h>

#include <caper/tensor/tensor.hpp>

#include "host/libs/tensor/encoding.hpp"

namespace caper::tensor {
namespace {

/// It stops at values that no tensor may have, so that nothing wraps round to one that it may.
std::int64_t capped_product(std::int64_t a, std::int64_t b) {
  constexpr std::int64_t kCap = std::int64_t{1} << 56;
  return static_cast<std::int64_t>(std::clamp<__int128>(__int128{a} * b, -kCap, kCap));
}

}  // namespace

std::size_t size_of(DataType type) { return static_cast<std::size_t>(core::bytes_of(type)); }

Tensor::Tensor(const void* data, DataType type, Shape shape, Shape strides)
    : data_(data),
      type_(type),
      present_(true),
      shape_(std::move(shape)),
      strides_(std::move(strides)) {
  if (type > DataType::UInt8) flaw_ = "has no known type";
  if (shape_.size() > core::kRank) {
    flaw_ = fmt::format("has {} dimensions, but the most is {}", shape_.size(), core::kRank);
  } else if (!strides_.empty() && strides_.size() != shape_.size()) {
    flaw_ = fmt::format("has {} dimensions but {} strides", shape_.size(), strides_.size());
  }
  if (strides_.size() == shape_.size()) return;
  strides_.assign(shape_.size(), 1);
  for (std::size_t axis = shape_.size(); axis > 1; --axis) {
    strides_[axis - 2] = capped_product(strides_[axis - 1], shape_[axis - 1]);
  }
}

Tensor::Tensor(void* data, DataType type, Shape shape, Shape strides)
    : Tensor(static_cast<const void*>(data), type, std::move(shape), std::move(strides)) {
  writable_ = true;
}

Tensor Tensor::in_block(DataType type, Shape shape, Shape strides, std::size_t offset) {
  Tensor view(reinterpret_cast<const void*>(offset), type, std::move(shape), std::move(strides));
  view.in_block_ = true;
  return view;
}

void Tensor::require_within(std::size_t elements) {
  if (!flaw_.empty() || std::ranges::any_of(shape_, [](std::int64_t size) { return size <= 0; }))
    return;
  std::int64_t last = 0;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    const std::int64_t reach = capped_product(shape_[axis] - 1, strides_[axis]);
    if (reach < 0) flaw_ = "has a negative stride from the start of its array: use sliced()";
    last += reach;
  }
  if (!flaw_.empty() || std::cmp_less(last, elements)) return;
  flaw_ = fmt::format("has the shape [{}] and the strides [{}], but its array has only {} elements",
                      fmt::join(shape_, ", "), fmt::join(strides_, ", "), elements);
}

Tensor Tensor::flawed(std::string flaw) const {
  Tensor view = *this;
  if (view.flaw_.empty()) view.flaw_ = std::move(flaw);
  return view;
}

Tensor Tensor::transposed(std::int64_t first, std::int64_t second) const {
  const auto a = detail::axis_in(shape_.size(), first);
  const auto b = detail::axis_in(shape_.size(), second);
  if (!a || !b) {
    return flawed(fmt::format("has {} dimensions, so axes {} and {} can't be transposed",
                              shape_.size(), first, second));
  }
  Tensor view = *this;
  std::swap(view.shape_[*a], view.shape_[*b]);
  std::swap(view.strides_[*a], view.strides_[*b]);
  return view;
}

Tensor Tensor::permuted(const Shape& axes) const {
  Tensor view = *this;
  std::vector<bool> taken(shape_.size());
  std::size_t to = 0;
  for (const std::int64_t axis : axes) {
    const auto from = detail::axis_in(shape_.size(), axis);
    if (!from || taken[*from]) break;
    taken[*from] = true;
    view.shape_[to] = shape_[*from];
    view.strides_[to++] = strides_[*from];
  }
  if (to == shape_.size() && to == axes.size()) return view;
  return flawed(fmt::format("has {} dimensions, so [{}] is no order of them", shape_.size(),
                            fmt::join(axes, ", ")));
}

Tensor Tensor::sliced(std::int64_t axis, std::int64_t begin, std::int64_t end,
                      std::int64_t step) const {
  const auto at = detail::axis_in(shape_.size(), axis);
  if (!flaw_.empty() || !at || begin < 0 || begin > end || end > shape_[*at] || step == 0) {
    return flawed(fmt::format("has the shape [{}], so no slice {}:{}:{} of axis {}",
                              fmt::join(shape_, ", "), begin, end, step, axis));
  }
  Tensor view = *this;
  const std::int64_t first = capped_product(step > 0 ? begin : end - 1, strides_[*at]);
  view.data_ = reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(data_) +
                                             static_cast<std::uintptr_t>(first) * size_of(type_));
  view.shape_[*at] = begin == end ? 0 : std::abs((end - begin - 1) / step) + 1;
  view.strides_[*at] = capped_product(strides_[*at], step);
  return view;
}

Tensor Tensor::quantised(float scale, int zero_point) const {
  Tensor view = *this;
  view.scale_ = scale;
  view.zero_point_ = zero_point;
  return view;
}

}  // namespace caper::tensor

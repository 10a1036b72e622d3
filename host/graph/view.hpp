// Shapes and strides, with which most of a model's data movement costs nothing.
#pragma once

#include <caper/graph/array.hpp>
#include <cstring>

#include "support/refusal.hpp"

namespace caper::graph::detail {

using Index = std::int64_t;
using support::refuse;

inline constexpr std::size_t kMostDimensions = 16;
inline constexpr std::int64_t kMostElements = (std::int64_t{1} << 31) - 1;

inline bool is_float(Type type) { return type <= Type::Float64; }
inline bool is_signed_integer(Type type) { return type >= Type::Int8 && type <= Type::Int64; }
inline Index bytes_of(Type type) { return static_cast<Index>(size_of(type)); }
/// The floats that the accelerator has.
inline bool is_card_float(Type type) { return type < Type::Float64; }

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
Shape inverse_of(const Shape& permutation);

/// A part of one of a program's buffers.
struct View {
  static constexpr Index kAbsent = -1;
  static constexpr Index kOutside = -2;

  static View of(const Array& array);

  explicit operator bool() const { return buffer != kAbsent; }
  /// The same elements in the same order.
  bool operator==(const View& other) const;
  [[nodiscard]] std::size_t rank() const { return shape.size(); }
  [[nodiscard]] Index size() const { return count_of(shape); }
  /// Counted from the end if negative.
  [[nodiscard]] Index extent(Index axis) const { return shape[axis_in(axis, rank())]; }
  [[nodiscard]] bool is_row_major() const;
  /// The axes, from the longest stride to the shortest.
  [[nodiscard]] Shape stride_order() const;

  [[nodiscard]] View permuted(const Shape& axes) const;
  /// With the last two axes swapped.
  [[nodiscard]] View transposed() const;
  [[nodiscard]] View sliced(std::size_t axis, Index first, Index count, Index step = 1) const;
  /// One position of an axis, without the axis.
  [[nodiscard]] View at(std::size_t axis, Index position) const;
  [[nodiscard]] View with_axis(std::size_t axis) const;
  [[nodiscard]] View broadcast(const Shape& to) const;
  /// Nothing, if no strides give that shape.
  [[nodiscard]] std::optional<View> reshaped(const Shape& to) const;

  // Once it is bound to memory.
  [[nodiscard]] std::byte* data() const { return base + offset * bytes_of(type); }
  [[nodiscard]] Array array(std::shared_ptr<const void> owner = {}) const;

  Index buffer = kAbsent;
  Type type = Type::Float32;
  Index offset = 0;  ///< In elements.
  Shape shape{};
  Shape strides{};
  std::byte* base = nullptr;
};

using Views = std::vector<View>;

/// The offset of each element, in row-major order.
std::vector<Index> offsets_of(const Shape& shape, const Shape& strides);

}  // namespace caper::graph::detail

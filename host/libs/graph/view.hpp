// Views of buffers, with which most of a model's data movement costs nothing.
#pragma once

#include <cstring>

#include "host/libs/graph/shape.hpp"

namespace caper::graph::detail {

inline constexpr Type kLastType = Type::UInt2;

inline bool is_narrow(Type type) { return type > Type::Bool; }
inline bool is_float(Type type) {
  return type <= Type::Float64 || (is_narrow(type) && type < Type::Int4);
}
inline bool is_signed_integer(Type type) {
  return (type >= Type::Int8 && type <= Type::Int64) || type == Type::Int4 || type == Type::Int2;
}
inline int bits_of(Type type) {
  if (type < Type::Float6E2M3) return 8 * static_cast<int>(size_of(type));
  return type < Type::Float4E2M1 ? 6 : type == Type::Int2 || type == Type::UInt2 ? 2 : 4;
}
inline Index bytes_of(Type type) { return static_cast<Index>(size_of(type)); }
inline bool is_byte(Type type) { return type == Type::Int8 || type == Type::UInt8; }
/// The floats that the accelerator has.
inline bool is_card_float(Type type) { return type < Type::Float64; }

/// Throws std::invalid_argument for a type that the accelerator lacks.
tensor::DataType card_type(Type type);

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

/// An absent view, past the last.
inline const View& view_at(const Views& views, std::size_t slot) {
  static const View kNone;
  return slot < views.size() ? views[slot] : kNone;
}

/// Between views that are bound to memory. It broadcasts and converts.
void copy_elements(const View& from, const View& to);

}  // namespace caper::graph::detail

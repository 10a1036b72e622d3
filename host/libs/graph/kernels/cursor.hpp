// Reads or writes a bound view of any type and layout, in row-major order, as one of three wide
// types. So each kernel is written once.
#pragma once

#include <cmath>

#include "host/libs/graph/view.hpp"

namespace caper::graph::detail {

/// Calls `use` with a value of the widest type of this one's kind.
template <typename Use>
void with_lane(Type type, Use use) {
  if (is_float(type)) return use(double{});
  if (type == Type::UInt64) return use(std::uint64_t{});
  use(std::int64_t{});
}

class Cursor {
 public:
  explicit Cursor(const View& view);

  // Lane is double, std::int64_t or std::uint64_t, or float for reading.
  template <typename Lane>
  void read(Lane* into, Index count);
  template <typename Lane>
  void write(const Lane* from, Index count);

  template <typename Lane>
  void read(std::vector<Lane>& into) {
    read(into.data(), std::ssize(into));
  }
  template <typename Lane>
  void write(const std::vector<Lane>& from) {
    write(from.data(), std::ssize(from));
  }

  /// Gives `use` the address, the stride in bytes and the length of each run of the next elements.
  template <typename Use>
  void runs(Index count, Use use) {
    while (count > 0) {
      const Axis& last = axes_.front();
      const Index length = std::min(count, last.size - last.position);
      use(base_ + offset_, last.stride, length);
      count -= length;
      advance(length);
    }
  }

 private:
  struct Axis {
    Index size;
    Index stride;
    Index position;
  };

  void advance(Index length);

  Type type_;
  std::byte* base_;
  Index offset_ = 0;
  std::vector<Axis> axes_;  ///< The innermost first, merged where they can be.
};

template <typename Lane>
std::vector<Lane> lanes(Index count) {
  return std::vector<Lane>(static_cast<std::size_t>(count));
}

template <typename Lane>
std::vector<Lane> read_all(const View& view) {
  std::vector<Lane> values = lanes<Lane>(view.size());
  Cursor(view).read(values);
  return values;
}

/// Integers wrap.
template <typename Lane>
Lane plus(Lane a, Lane b) {
  if constexpr (std::integral<Lane>) {
    return static_cast<Lane>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  } else {
    return a + b;
  }
}

template <typename Lane>
Lane times(Lane a, Lane b) {
  if constexpr (std::integral<Lane>) {
    return static_cast<Lane>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  } else {
    return a * b;
  }
}

template <typename Lane>
bool is_nan(Lane x) {
  return std::isnan(static_cast<double>(x));
}

/// The least and the greatest value of a type: infinities for a float.
template <typename Lane>
std::pair<Lane, Lane> range_of(Type type) {
  if constexpr (std::floating_point<Lane>) {
    if (is_float(type)) return {-INFINITY, INFINITY};
  }
  if (type == Type::Bool) return {0, 1};
  const std::uint64_t ones = ~std::uint64_t{0} >> (64 - bits_of(type));
  if (!is_signed_integer(type)) return {0, static_cast<Lane>(ones)};
  const auto most = static_cast<std::int64_t>(ones / 2);
  return {static_cast<Lane>(-most - 1), static_cast<Lane>(most)};
}

}  // namespace caper::graph::detail

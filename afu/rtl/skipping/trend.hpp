// The arithmetic with which Caper follows a counter through a design's code.
#pragma once

#include <cstdint>

namespace caper::rtl {

inline constexpr std::uint64_t kForever = ~std::uint64_t{0};

/// What an unsigned number will be at one place in the code, period after period: in period n, from
/// 0 to `horizon` - 1, it is exactly `value` + n * `slope`.
struct Trend {
  std::uint64_t value = 0;
  std::int64_t slope = 0;
  std::uint64_t horizon = kForever;
  unsigned bits = 64;
  /// Past the horizon, it follows from what the counters were in at most this many periods.
  unsigned depth = 1;

  [[nodiscard]] std::uint64_t constant_for() const { return slope == 0 ? horizon : 1; }
};

enum class Operation : std::uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,  ///< By 0, this and the next give 0, as in Verilator.
  Remainder,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  Equal,
  NotEqual,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual
};

/// Its low bits, or the same number in more bits. The horizon ends where it would wrap.
Trend resized(Trend trend, unsigned bits);
/// As in C++, where a narrow operand has 32 bits.
Trend combine(Operation operation, const Trend& left, const Trend& right);

}  // namespace caper::rtl

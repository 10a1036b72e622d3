#include "afu/rtl/skipping/trend.hpp"

#include <algorithm>
#include <bit>

namespace caper::rtl {
namespace {

using Word = std::uint64_t;

constexpr unsigned kIntBits = 32;

Word ones(unsigned bits) { return bits >= 64 ? kForever : (Word{1} << bits) - 1; }
Word steps(const Trend& trend) { return static_cast<Word>(trend.slope); }
Word magnitude(const Trend& trend) { return trend.slope < 0 ? 0 - steps(trend) : steps(trend); }

/// Ends the horizon before it leaves the range from 0 to `most`.
void confine(Trend& trend, Word most) {
  if (trend.slope == 0) return;
  const Word last = (trend.slope > 0 ? most - trend.value : trend.value) / magnitude(trend);
  if (last < trend.horizon) trend.horizon = last + 1;
}

/// What depends on both, with a value and a slope that are right modulo 2^bits.
Trend derive(const Trend& left, const Trend& right, Word value, Word slope, unsigned bits) {
  return resized({value, static_cast<std::int64_t>(slope), std::min(left.horizon, right.horizon),
                  bits, std::max(left.depth, right.depth)},
                 bits);
}

Trend irregular(const Trend& left, const Trend& right, Word value, unsigned bits) {
  Trend result = derive(left, right, value, 0, bits);
  result.horizon = 1;
  return result;
}

Trend add(const Trend& left, const Trend& right, unsigned bits) {
  return derive(left, right, left.value + right.value, steps(left) + steps(right), bits);
}

Trend subtract(const Trend& left, const Trend& right, unsigned bits) {
  return derive(left, right, left.value - right.value, steps(left) - steps(right), bits);
}

/// The bits that a constant has set, as a sum of fields.
Trend select(const Trend& trend, Trend mask, unsigned bits) {
  Word rest = mask.value & ones(bits);
  mask.value = 0;
  Trend sum = resized(mask, bits);
  while (rest != 0) {
    const auto first = static_cast<unsigned>(std::countr_zero(rest));
    const auto end = first + static_cast<unsigned>(std::countr_one(rest >> first));
    sum = add(sum, subtract(resized(trend, end), resized(trend, first), bits), bits);
    rest &= ~ones(end);
  }
  // Where the mask's own horizon ends, any bit may get through.
  if (mask.horizon != kForever) sum.depth = std::max(sum.depth, trend.depth);
  return sum;
}

Trend with_constant(Operation operation, const Trend& trend, const Trend& constant, unsigned bits) {
  if (operation == Operation::And) return select(trend, constant, bits);
  Trend others = constant;
  others.value = ~constant.value;
  const Trend either = add(select(trend, others, bits), constant, bits);
  return operation == Operation::Or ? either
                                    : subtract(either, select(trend, constant, bits), bits);
}

Trend bitwise(Operation operation, const Trend& left, const Trend& right, unsigned bits) {
  const Word value = operation == Operation::And  ? left.value & right.value
                     : operation == Operation::Or ? left.value | right.value
                                                  : left.value ^ right.value;
  if (left.slope == 0 && right.slope == 0) {
    const bool is_off = operation == Operation::And && (left.value == 0 || right.value == 0);
    if (!is_off) return derive(left, right, value, 0, bits);
    const bool left_decides = left.value == 0 && (right.value != 0 || left.horizon > right.horizon);
    return left_decides ? select(right, left, bits) : select(left, right, bits);
  }
  if (right.slope == 0) return with_constant(operation, left, right, bits);
  if (left.slope == 0) return with_constant(operation, right, left, bits);
  // Two counters may lie side by side, as in a concatenation.
  const auto split = static_cast<unsigned>(
      std::max(std::countr_zero(steps(left)), std::countr_zero(steps(right))));
  const Trend low_left = resized(left, split);
  const Trend low_right = resized(right, split);
  const Trend high_left = subtract(left, low_left, bits);
  const Trend high_right = subtract(right, low_right, bits);
  if (high_left.slope != 0 && high_right.slope != 0) return irregular(left, right, value, bits);
  return add(bitwise(operation, high_left, high_right, bits),
             bitwise(operation, low_left, low_right, bits), bits);
}

Trend shift(Operation operation, const Trend& trend, const Trend& count) {
  const unsigned bits = std::max(trend.bits, kIntBits);
  const bool is_left = operation == Operation::ShiftLeft;
  const auto by = static_cast<unsigned>(std::min<Word>(count.value, bits));
  const Word value = by == bits ? 0 : (is_left ? trend.value << by : trend.value >> by);
  if (count.slope != 0) return irregular(trend, count, value, bits);
  if (by == bits) return derive(trend, count, 0, 0, bits);
  if (is_left) return derive(trend, count, value, steps(trend) << by, bits);
  const Trend low = resized(trend, by);
  return derive(low, count, value, static_cast<Word>((__int128{trend.slope} - low.slope) >> by),
                bits);
}

Trend divide(Operation operation, const Trend& trend, const Trend& divisor, unsigned bits) {
  const bool is_quotient = operation == Operation::Divide;
  const Word by = divisor.value;
  const Word value = by == 0 ? 0 : (is_quotient ? trend.value / by : trend.value % by);
  if (divisor.slope != 0) return irregular(trend, divisor, value, bits);
  if (by == 0) return derive(trend, divisor, 0, 0, bits);
  Trend rest = trend;
  rest.value %= by;
  rest.slope = static_cast<std::int64_t>(trend.slope % __int128{by});
  confine(rest, by - 1);
  return derive(rest, divisor, value,
                is_quotient ? static_cast<Word>(trend.slope / __int128{by}) : steps(rest), bits);
}

Trend compare(Operation operation, const Trend& left, const Trend& right) {
  const __int128 gap = __int128{left.value} - right.value;
  const __int128 growth = __int128{left.slope} - right.slope;
  using enum Operation;
  const bool holds =
      gap == 0  ? operation == Equal || operation == LessOrEqual || operation == GreaterOrEqual
      : gap < 0 ? operation == NotEqual || operation == Less || operation == LessOrEqual
                : operation == NotEqual || operation == Greater || operation == GreaterOrEqual;
  Trend result = derive(left, right, holds, 0, kIntBits);
  if (growth != 0 && gap == 0) result.horizon = 1;
  if (growth != 0 && gap != 0 && (gap < 0) != (growth < 0)) {
    const auto distance = static_cast<Word>(gap < 0 ? -gap : gap);
    const auto speed = static_cast<Word>(growth < 0 ? -growth : growth);
    result.horizon = std::min(result.horizon, (distance - 1) / speed + 1);
  }
  return result;
}

}  // namespace

Trend resized(Trend trend, unsigned bits) {
  trend.bits = bits;
  trend.value &= ones(bits);
  if (trend.slope == 0) return trend;
  trend.slope =
      bits == 0 ? 0 : static_cast<std::int64_t>(steps(trend) << (64 - bits)) >> (64 - bits);
  confine(trend, ones(bits));
  return trend;
}

Trend combine(Operation operation, const Trend& left, const Trend& right) {
  const unsigned bits = std::max({left.bits, right.bits, kIntBits});
  switch (operation) {
    case Operation::Add:
      return add(left, right, bits);
    case Operation::Subtract:
      return subtract(left, right, bits);
    case Operation::Multiply:
      if (left.slope != 0 && right.slope != 0)
        return irregular(left, right, left.value * right.value, bits);
      return derive(left, right, left.value * right.value,
                    left.value * steps(right) + steps(left) * right.value, bits);
    case Operation::Divide:
    case Operation::Remainder:
      return divide(operation, left, right, bits);
    case Operation::And:
    case Operation::Or:
    case Operation::Xor:
      return bitwise(operation, left, right, bits);
    case Operation::ShiftLeft:
    case Operation::ShiftRight:
      return shift(operation, left, right);
    default:
      return compare(operation, left, right);
  }
}

}  // namespace caper::rtl

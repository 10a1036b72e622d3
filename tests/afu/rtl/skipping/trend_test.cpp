#include "afu/rtl/skipping/trend.hpp"

#include <gmock/gmock.h>

#include "psl_model/interface/random.hpp"

namespace caper::rtl {
namespace {

using Word = std::uint64_t;
using enum Operation;

Word in_period(const Trend& trend, Word period) {
  return trend.value + period * static_cast<Word>(trend.slope);
}

Word compute(Operation operation, Word left, Word right, unsigned bits) {
  const std::array<Word, 16> results{left + right,
                                     left - right,
                                     left * right,
                                     right == 0 ? 0 : left / right,
                                     right == 0 ? 0 : left % right,
                                     left & right,
                                     left | right,
                                     left ^ right,
                                     right >= bits ? 0 : left << right,
                                     right >= bits ? 0 : left >> right,
                                     left == right,
                                     left != right,
                                     (left < right),
                                     left <= right,
                                     (left > right),
                                     left >= right};
  return results.at(static_cast<std::size_t>(operation)) & (kForever >> (64 - bits));
}

/// Near 0, near a power of two, a field of ones, or anything.
Word awkward(psl::Random& random) {
  const Word small = random.below(1U << random.below(10));
  const Word power = Word{1} << random.below(64);
  const std::array choices{
      small,        0 - small, power + small, power - small,
      power,        0 - power, power * small, power - (Word{1} << random.below(64)),
      random.next()};
  return choices[random.below(choices.size())];
}

Trend any_trend(psl::Random& random, unsigned bits) {
  const Word value = awkward(random);
  const Word slope = random.below(3) == 0 ? 0 : awkward(random);
  return resized({value, static_cast<std::int64_t>(slope)}, bits);
}

TEST(Trends, HoldUpToTheirHorizon) {
  psl::Random random(1);
  unsigned long_ones = 0;
  for (int round = 0; round < 100'000; ++round) {
    const unsigned bits = 32U << random.below(2);
    const Trend left = any_trend(random, bits);
    const Trend right = any_trend(random, bits);
    const auto operation = static_cast<Operation>(random.below(16));
    const Trend result = combine(operation, left, right);
    const Word known = std::min({result.horizon, left.horizon, right.horizon});
    long_ones += known > 2 && (left.slope | right.slope) != 0;
    for (const Word period : {Word{0}, known - 1, random.below(known)}) {
      ASSERT_EQ(in_period(result, period),
                compute(operation, in_period(left, period), in_period(right, period), bits))
          << "round " << round << ", period " << period;
    }
  }
  EXPECT_GT(long_ones, 30'000U);
}

TEST(Trends, EndExactlyWhereAComparisonChanges) {
  const Trend counter = resized({100, 3}, 32);
  EXPECT_EQ(combine(Less, counter, {200}).horizon, 34U);
  EXPECT_EQ(combine(Equal, combine(And, counter, {0xFF}), {0}).horizon, 52U);
  EXPECT_EQ(combine(Greater, counter, {50}).horizon, counter.horizon);
}

TEST(Trends, FollowTwoCountersSideBySide) {
  const Trend both =
      combine(Or, combine(ShiftLeft, resized({7, 1}, 32), {16}), resized({900, -2}, 16));
  EXPECT_THAT(combine(ShiftRight, both, {16}), testing::FieldsAre(7, 1, 451, 32, 1));
}

TEST(Trends, ForgetWhatAZeroMasks) {
  const Trend unknown{.value = 5, .horizon = 1, .depth = 3};
  EXPECT_THAT(combine(And, unknown, {}), testing::FieldsAre(0, 0, kForever, 64, 1));
  EXPECT_THAT(combine(And, unknown, {.horizon = 9}), testing::FieldsAre(0, 0, 9, 64, 3));
  EXPECT_EQ(combine(And, unknown, {2}).horizon, 1U);
}

}  // namespace
}  // namespace caper::rtl

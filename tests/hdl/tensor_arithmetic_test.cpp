// tensor-rtl's arithmetic beside the host's.
#include <Vtensor_arithmetic.h>
#include <gtest/gtest.h>

#include <bit>
#include <caper/tensor.hpp>
#include <cmath>
#include <random>

#include "tests/support/soak.hpp"

namespace caper::test {
namespace {

class TensorArithmetic : public testing::Test {
 protected:
  static float real(std::uint32_t bits) { return std::bit_cast<float>(bits); }
  static std::uint32_t bits(float value) {
    return std::isnan(value) ? 0x7FC0'0000 : std::bit_cast<std::uint32_t>(value);
  }

  void clock(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
    rtl_.a = a;
    rtl_.b = b;
    rtl_.c = c;
    rtl_.clk = 0;
    rtl_.eval();
    rtl_.clk = 1;
    rtl_.eval();
  }

  /// The cell takes the upper halves of a and b.
  testing::AssertionResult agrees(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
    clock(a, b, c);
    if (rtl_.cell_sum == bits(std::fma(real(a & 0xFFFF'0000), real(b & 0xFFFF'0000), real(c))) &&
        rtl_.wide_sum == bits(std::fma(real(a), real(b), real(c))) &&
        rtl_.converted == bits(static_cast<float>(static_cast<std::int32_t>(c))) &&
        rtl_.half == tensor::Float16(real(c)).bits) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << std::hexfloat << real(a) << " * " << real(b) << " + " << real(c) << " gave "
           << real(rtl_.cell_sum) << " and " << real(rtl_.wide_sum);
  }

  VerilatedContext context_;
  Vtensor_arithmetic rtl_{(context_.threads(1), &context_)};
};

TEST_F(TensorArithmetic, AgreesOnEveryTripleOfSpecialValues) {
  std::vector<std::uint32_t> values;
  for (const std::uint32_t exponent :
       {0U, 1U, 2U, 52U, 63U, 103U, 126U, 127U, 128U, 191U, 254U, 255U}) {
    for (const std::uint32_t fraction : {0U, 1U, 0x1'0000U, 0x40'0000U, 0x7F'FFFFU}) {
      for (const std::uint32_t sign : {0U, 1U})
        values.push_back(sign << 31 | exponent << 23 | fraction);
    }
  }
  for (const std::uint32_t a : values) {
    for (const std::uint32_t b : values) {
      for (const std::uint32_t c : values) ASSERT_TRUE(agrees(a, b, c));
    }
  }
}

TEST_F(TensorArithmetic, AgreesOnMillionsOfRandomValues) {
  std::mt19937 engine(1);
  const auto random = [&] { return static_cast<std::uint32_t>(engine()); };
  for (unsigned left = soak_or(200'000'000, 3'000'000); left > 0; --left) {
    // Few bits make ties, and an addend near the product makes cancellation.
    const auto some_bits = [&] { return random() & ~0U << random() % 2 * (random() % 23); };
    const std::uint32_t a = some_bits(), b = some_bits();
    const std::uint32_t near = bits(-real(a & 0xFFFF'0000) * real(b & 0xFFFF'0000));
    const std::array addends{some_bits(), near + random() % 5 - 2,
                             bits(-real(a) * real(b)) + random() % 3 - 1,
                             (near + ((random() % 60 - 30) << 23)) ^ (some_bits() & 0x807F'FFFF)};
    ASSERT_TRUE(agrees(a, b, addends[left % 4]));
  }
}

TEST_F(TensorArithmetic, MultipliesEveryPairOfIntegersAndWraps) {
  rtl_.as_integer = 1;
  std::mt19937 random(2);
  for (int a = -255; a <= 255; ++a) {
    for (int b = -255; b <= 255; ++b) {
      const auto sum = static_cast<std::uint32_t>(b % 2 == 0 ? random() : 0x7FFF'FF00);
      clock(static_cast<std::uint32_t>(a) << 16, static_cast<std::uint32_t>(b) << 16, sum);
      ASSERT_EQ(rtl_.cell_sum, sum + static_cast<std::uint32_t>(a * b)) << a << " * " << b;
    }
  }
}

}  // namespace
}  // namespace caper::test

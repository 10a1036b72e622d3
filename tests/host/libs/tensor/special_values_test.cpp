// What docs/model/tensor-arithmetic.md says of NaN, infinities, zeros and denormals, bit for bit.
#include "tests/host/libs/tensor/arrays.hpp"

namespace caper::tensor::test {
namespace {

using Floats = std::vector<float>;
constexpr float kInf = INFINITY, kNan = NAN, kTiny = 0x1p-149F;
/// It has a sign and a payload, and signals.
const float kOddNan = std::bit_cast<float>(0xFF80'1234);

std::vector<std::uint32_t> bits_in(const Floats& values) {
  std::vector<std::uint32_t> bits(values.size());
  std::memcpy(bits.data(), values.data(), values.size() * sizeof(float));
  return bits;
}

template <typename Make>
void expect_bits(const Floats& x, const Floats& expected, Make make,
                 Precision precision = Precision::Float32) {
  Floats out(expected.size());
  const Operation operation = make(Tensor(x, {1, x.size()}), Tensor(out, {1, out.size()}));
  Accelerator().run(operation, precision);
  EXPECT_EQ(bits_in(out), bits_in(expected))
      << operation.name() << " gave " << testing::PrintToString(out);
}

TEST(SpecialValues, OfFunctions) {
  const Floats x{kOddNan, kInf, -kInf, 0, -0.0F};
  expect_bits(x, {kNan, kInf, 0, 1, 1}, [](const auto&... both) { return exp(both...); });
  expect_bits(x, {kNan, kInf, kNan, -kInf, -kInf},
              [](const auto&... both) { return log(both...); });
  expect_bits(x, {kNan, kInf, kNan, 0, -0.0F}, [](const auto&... both) { return sqrt(both...); });
  expect_bits(x, {kNan, kInf, 0, 0, 0}, [](const auto&... both) { return relu(both...); });
  expect_bits(x, {kNan, kInf, -kInf, 0, -0.0F},
              [](const auto&... both) { return leaky_relu(both...); });
  expect_bits(x, {kNan, 1, -1, 0, -0.0F}, [](const auto&... both) { return tanh(both...); });
  expect_bits(x, {kNan, 1, 0, 0.5, 0.5}, sigmoid);
  expect_bits(x, {kNan, kInf, -0.0F, 0, -0.0F}, gelu);
  expect_bits(x, {kNan, kInf, -0.0F, 0, -0.0F}, gelu_erf);
  expect_bits(x, x, [](const auto&... both) { return transform(both...); });
}

TEST(SpecialValues, OfPairs) {
  const Floats a{kOddNan, 1, 0, -0.0F, kInf, kTiny}, b{1, kOddNan, -0.0F, 0, kInf, kTiny};
  const auto with_b = [&](auto make) {
    return [&b, make](const auto& x, const auto& out) { return make(x, Tensor(b, {6}), out); };
  };
  expect_bits(a, {kNan, kNan, -0.0F, -0.0F, kInf, kTiny}, with_b(minimum));
  expect_bits(a, {kNan, kNan, 0, 0, kInf, kTiny}, with_b(maximum));
  expect_bits(a, {kNan, kNan, 0, 0, kInf, 2 * kTiny}, with_b(add));
  expect_bits(a, {kNan, kNan, kNan, kNan, kNan, 1}, with_b(divide));
}

TEST(SpecialValues, OfRows) {
  const auto soft = [](const auto&... both) { return softmax(both...); };
  expect_bits({-kInf, 1e30F, 1e30F}, {0, 0.5, 0.5}, soft);
  expect_bits({-kInf, -kInf}, {kNan, kNan}, soft);
  expect_bits({1, kOddNan}, {kNan, kNan}, soft);
  expect_bits({0, 0}, {0, 0}, [](const auto&... both) { return l2_normalise(both...); });
  const auto most = [](const auto& x, const auto& out) { return reduce(x, Reduction::Max, out); };
  expect_bits({1, kOddNan, kInf}, {kNan}, most);
  expect_bits({-0.0F, 0, -1}, {0}, most);
  Floats x(5000, 1);
  x[3000] = x[4000] = kNan;
  x[10] = kInf;
  std::int64_t index = 0;
  Accelerator({.design = kSmallDesign})
      .run(reduce(Tensor(x, {5000}), Reduction::ArgMax, Tensor(&index, {})));
  EXPECT_EQ(index, 3000);
}

TEST(SpecialValues, OfProducts) {
  const auto times = [](const Floats& b) {
    return
        [&b](const auto& a, const auto& out) { return matmul(a, Tensor(b, {b.size(), 1}), out); };
  };
  // The product is not rounded by itself, even where it would overflow or vanish.
  expect_bits({-0x1p127F, 0x1p64F}, {0x1p127F}, times({1, 0x1p64F}), Precision::BFloat16);
  expect_bits({0x1p-74F, 0x1p-75F}, {2 * kTiny}, times({0x1p-75F, 0x1p-75F}), Precision::BFloat16);
  expect_bits({-0x1p-100F}, {-0.0F}, times({0x1p-100F}), Precision::BFloat16);
  expect_bits({kInf, 1}, {kNan}, times({0, 1}));
  expect_bits({1 + 0x1p-8F, 1 + 0x3p-8F}, {2 + 0x1p-6F}, times({1, 1}), Precision::BFloat16);
}

TEST(SpecialValues, AHiddenKeyIsIgnoredAndAQueryThatSeesNoneGivesZero) {
  const Floats keys{kNan, 1}, values{5, 7};
  for (const auto& [seen, expected] :
       {std::pair{std::array{false, true}, 7.0F}, {{false, false}, 0.0F}}) {
    const Tensor mask(seen, {2});
    expect_bits({1}, {expected}, [&](const auto& query, const auto& out) {
      return attention(query, Tensor(keys, {2, 1}), Tensor(values, {2, 1}), out, {.mask = mask});
    });
  }
}

TEST(SpecialValues, EveryHalfGoesThereAndBackAndTiesGoToEven) {
  const auto check = []<typename Half>(Half) {
    std::vector<Half> halves(65536), back(65536), middles(65536);
    for (std::size_t i = 0; i < halves.size(); ++i) halves[i].bits = static_cast<std::uint16_t>(i);
    Floats wide(halves.size()), between(halves.size());
    Accelerator accelerator;
    accelerator.run({{transform(Tensor(halves, {65536}), Tensor(wide, {65536})),
                      transform(Tensor(wide, {65536}), Tensor(back, {65536}))}});
    for (std::size_t i = 0; i + 1 < wide.size(); ++i)
      between[i] = static_cast<float>((double{wide[i]} + wide[i + 1]) / 2);
    accelerator.run(transform(Tensor(between, {65536}), Tensor(middles, {65536})));
    for (std::size_t i = 0; i + 1 < wide.size(); ++i) {
      const bool lost = std::isnan(float{halves[i]});
      ASSERT_EQ(std::bit_cast<std::uint32_t>(wide[i]),
                std::bit_cast<std::uint32_t>(lost ? kNan : float{halves[i]}));
      ASSERT_EQ(back[i].bits, lost ? Half(kNan).bits : i);
      ASSERT_EQ(middles[i].bits, Half(between[i]).bits);
      ASSERT_TRUE(!std::isfinite(between[i]) || middles[i].bits == i + i % 2) << i;
    }
  };
  check(Float16{});
  check(BFloat16{});
  EXPECT_EQ(std::pair(Float16(65519).bits, Float16(65520).bits),
            (std::pair<std::uint16_t, std::uint16_t>(0x7BFF, 0x7C00)));
}

TEST(SpecialValues, QuantisingSaturatesAndTakesNanToTheZeroPoint) {
  const Floats x{kOddNan, kInf, -kInf, 0.5, 1.5, -2.5, 1e20F};
  std::vector<std::int8_t> bytes(7);
  std::vector<std::int32_t> words(7);
  Accelerator().run({{transform(Tensor(x, {7}), Tensor(bytes, {7}).quantised(1, 10)),
                      transform(Tensor(x, {7}), Tensor(words, {7}))}});
  EXPECT_THAT(bytes, testing::ElementsAre(10, 127, -128, 10, 12, 8, 127));
  EXPECT_THAT(words, testing::ElementsAre(0, INT32_MAX, INT32_MIN, 0, 2, -2, INT32_MAX));
}

}  // namespace
}  // namespace caper::tensor::test

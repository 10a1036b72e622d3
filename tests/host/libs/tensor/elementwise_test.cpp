#include <numbers>

#include "tests/host/libs/tensor/arrays.hpp"

namespace caper::tensor::test {
namespace {

struct Unary {
  Operation (*make)(const Tensor&, const Tensor&);
  double (*formula)(double);
  double least;
  double most;
  /// The bound of docs/model/tensor-arithmetic.md, in units of the result or else of the input.
  double units;
  bool of_input = false;
};

const std::vector<Unary> kUnary{
    {log, [](double x) { return std::log(x); }, 1e-3, 100, 3},
    {exp, [](double x) { return std::exp(x); }, -10, 10, 3},
    {sqrt, [](double x) { return std::sqrt(x); }, 0, 100, 0},
    {[](const Tensor& x, const Tensor& out) { return inverse_sqrt(x, out, 0.25F); },
     [](double x) { return 1 / std::sqrt(x + 0.25); }, 0, 100, 2},
    {[](const Tensor& x, const Tensor& out) { return relu(x, out, 6); },
     [](double x) { return std::clamp(x, 0.0, 6.0); }, -10, 10, 0},
    {[](const Tensor& x, const Tensor& out) { return leaky_relu(x, out, 0.375F, 6); },
     [](double x) { return std::min(x < 0 ? 0.375 * x : x, 6.0); }, -10, 10, 1},
    {gelu,
     [](double x) {
       return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
     },
     -8, 8, 4, true},
    {gelu_erf, [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }, -8, 8, 8,
     true},
    {tanh, [](double x) { return std::tanh(x); }, -5, 5, 5},
    {sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, -20, 20, 5},
    {transform, [](double x) { return x; }, -100, 100, 0},
};

Expected expected_of(const Unary& unary, double x) {
  const double value = unary.formula(x);
  return {value, unary.units * (kUnit * std::abs(unary.of_input ? x : value) + 0x1p-149) +
                     kUnit * std::abs(value)};
}

TEST(Elementwise, FunctionsOfOneMatchTheirFormulas) {
  for_each_seed(12, [](Rng& rng, Accelerator& accelerator) {
    for (const Unary& unary : kUnary) {
      const Shape shape = rng.shape(rng.between(0, 6), rng.one_in(8) ? 40'000 : 3000);
      Array x(rng, rng.float_type(), rng.one_in(4) ? rng.part_of(shape) : shape, unary.least,
              unary.most);
      Array out(rng, rng.float_type(), shape);
      accelerator.run(unary.make(x, out));
      EXPECT_TRUE(matches(
          out,
          [&](const Position& at) { return expected_of(unary, x.broadcast(at, shape.size())); }))
          << unary.make(x, out).name() << " of " << x.text();
    }
  });
}

TEST(Elementwise, FunctionsKeepTheirBoundsOverTheWholeRange) {
  Accelerator accelerator;
  std::vector<float> x;
  const std::uint64_t step = soak_or(127, 65'521);
  for (std::uint64_t bits = 0; bits >> 32 == 0; bits += step) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (std::isfinite(value)) x.push_back(value);
  }
  std::vector<float> out(x.size());
  for (const Unary& unary : kUnary) {
    const Operation operation = unary.make(Tensor(x, {x.size()}), Tensor(out, {x.size()}));
    accelerator.run(operation);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Expected expected = expected_of(unary, x[i]);
      const bool right = std::isnan(expected.value)
                             ? std::bit_cast<std::uint32_t>(out[i]) == 0x7FC0'0000
                         : std::abs(expected.value) > 0x1p128 ? out[i] == expected.value * INFINITY
                                                              : is_close(out[i], expected, kF32);
      ASSERT_TRUE(right) << fmt::format("{}({}) is {}, not {}", operation.name(), x[i], out[i],
                                        expected.value);
    }
  }
}

TEST(Elementwise, FunctionsOfTwoBroadcast) {
  using Make = Operation (*)(const Tensor&, const Tensor&, const Tensor&);
  const std::vector<std::pair<Make, double (*)(double, double)>> binary{
      {add, [](double a, double b) { return a + b; }},
      {subtract, [](double a, double b) { return a - b; }},
      {multiply, [](double a, double b) { return a * b; }},
      {divide, [](double a, double b) { return a / b; }},
      {minimum, [](double a, double b) { return std::min(a, b); }},
      {maximum, [](double a, double b) { return std::max(a, b); }}};
  for_each_seed(20, [&](Rng& rng, Accelerator& accelerator) {
    for (const auto& one : binary) {
      const Shape shape = rng.shape(rng.between(0, 6), rng.one_in(8) ? 40'000 : 3000);
      Array a(rng, rng.float_type(), rng.one_in(3) ? rng.part_of(shape) : shape, -4, 4);
      Array b(rng, rng.float_type(), rng.part_of(shape), 0.5, 4);
      Array out(rng, rng.float_type(), shape);
      accelerator.run(one.first(a, b, out));
      EXPECT_TRUE(
          matches(out,
                  [&](const Position& at) {
                    const double value =
                        one.second(a.broadcast(at, shape.size()), b.broadcast(at, shape.size()));
                    return Expected{value, out.type() == kF32 ? 0 : kUnit * std::abs(value)};
                  }))
          << a.text() << " and " << b.text();
    }
  });
}

TEST(Elementwise, BatchNormTakesAnyAxisWithOrWithoutMoments) {
  for_each_seed(24, [](Rng& rng, Accelerator& accelerator) {
    const Shape shape = rng.shape(rng.between(1, 5), 6000);
    const auto axis = static_cast<std::size_t>(rng.between(0, std::ssize(shape) - 1));
    const auto parameter = [&](double least) {
      return Array(rng, rng.float_type(), {shape[axis]}, least, 2);
    };
    Array x(rng, rng.float_type(), shape, -4, 4), out(rng, rng.float_type(), shape);
    Array scale = parameter(-2), bias = parameter(-2), mean = parameter(-2),
          variance = parameter(0.1);
    const bool folded = rng.one_in(2);
    accelerator.run(batch_norm(x, scale, bias, out,
                               {.mean = folded ? Tensor() : mean.tensor(),
                                .variance = folded ? Tensor() : variance.tensor(),
                                .epsilon = 0.125F,
                                .axis = static_cast<Index>(axis)}));
    EXPECT_TRUE(matches(out, [&](const Position& at) {
      const Position channel{at[axis]};
      const double scaled =
          scale[channel] *
          (folded ? x[at] : (x[at] - mean[channel]) / std::sqrt(variance[channel] + 0.125));
      return Expected{scaled + bias[channel],
                      5 * kUnit * (std::abs(scaled) + std::abs(bias[channel]))};
    }));
  });
}

TEST(Elementwise, TransformQuantisesDequantisesAndCopiesIntegersWhole) {
  for_each_seed(16, [](Rng& rng, Accelerator& accelerator) {
    const Shape shape = rng.shape(rng.between(1, 4), 5000);
    Array x(rng, rng.float_type(), shape, -40, 40), back(rng, kF32, shape);
    Array q(rng, rng.pick({DataType::Int8, DataType::Int32}), shape);
    const auto zero = static_cast<int>(rng.between(-20, 20));
    const Tensor quantised = q.tensor().quantised(0.25F, zero);
    accelerator.run({{transform(x, quantised), transform(quantised, back)}});
    EXPECT_TRUE(matches(q, [&](const Position& at) {
      const double steps = std::nearbyint(x[at] * 4) + zero;
      return Expected{q.type() == DataType::Int8 ? std::clamp(steps, -128.0, 127.0) : steps};
    }));
    EXPECT_TRUE(matches(back, [&](const Position& at) { return Expected{(q[at] - zero) / 4}; }));
  });
  const std::vector<Index> wide{(Index{1} << 60) + 1, -3, 5, (Index{1} << 40) + 7};
  std::vector<Index> turned(4);
  Accelerator().run(transform(Tensor(wide, {2, 2}).transposed(), Tensor(turned, {2, 2})));
  EXPECT_THAT(turned, testing::ElementsAre(wide[0], wide[2], wide[1], wide[3]));
}

TEST(InPlace, GivesTheSameBitsAsASeparateOutput) {
  for_each_seed(20, [](Rng& rng, Accelerator& accelerator) {
    const Shape shape{rng.size(70), rng.pick({8, 30, 32, 64, 128})};
    const Array::Layout layout = rng.pick({Array::kDense, Array::kDense, Array::kAny});
    Array x(rng, rng.float_type(), shape, -4, 4, layout), out(rng, x.type(), shape, layout);
    Array angles(rng, kF32, {shape[1] / 2}, -1, 1), a(rng, kF32, {shape[0], 3}, -1, 1),
        b(rng, kF32, {3, shape[1]}, -1, 1);
    const auto into = [&](const Tensor& y) {
      return std::array{add(x, x, y),
                        gelu(x, y),
                        transform(x, y),
                        softmax(x, y),
                        softmax(x, y, {.axis = 0, .log = true}),
                        layer_norm(x, y),
                        rms_norm(x, y),
                        l2_normalise(x, y),
                        rotary(x, angles, angles, y),
                        rotary(x, angles, angles, y, true),
                        matmul(a, b, y, {.bias = x})};
    };
    for (std::size_t i = 0; i < into(x).size(); ++i) {
      accelerator.run({{into(out)[i], into(x)[i]}});
      Index differing = 0;
      for_each_position(shape, [&](const Position& at) { differing += x[at] != out[at]; });
      EXPECT_EQ(differing, 0) << into(x)[i].name();
    }
  });
}

TEST(Comparison, NeverPassesANanAnUnwrittenElementOrAStrayByte) {
  EXPECT_FALSE(is_close(NAN, {1, INFINITY}, kF32));
  EXPECT_FALSE(is_close(NAN, {NAN, 1}, kF32));
  EXPECT_FALSE(is_close(1, {INFINITY}, kF32));
  EXPECT_FALSE(is_close(1 + 0x1p-22, {1}, kF32));
  Rng rng(1);
  Array out(rng, kBf16, {3}, Array::kDense);
  const auto anything = [](const Position&) { return Expected{0, 1e30}; };
  EXPECT_FALSE(matches(out, anything));
  for (const Index i : {0, 1, 2}) out.set({i}, 0);
  EXPECT_TRUE(matches(out, anything));
  out.set({3}, 0);
  EXPECT_FALSE(matches(out, anything));
}

}  // namespace
}  // namespace caper::tensor::test

// Dynamic quantisation, with scales and zero points that the AFU reads for itself.
#include "tests/host/libs/tensor/arrays.hpp"

namespace caper::tensor::test {
namespace {

constexpr DataType kU8 = DataType::UInt8;

Array random_bytes(Rng& rng, DataType type, const Shape& shape) {
  const double least = type == kU8 ? 0 : -128;
  return {rng, type, shape, least, least + 255.9};
}

/// As ONNX defines DynamicQuantizeLinear.
struct Calibration {
  explicit Calibration(const Array& x) {
    float least = 0, most = 0;
    for_each_position(x.shape(), [&](const Position& at) {
      least = std::min(least, static_cast<float>(x[at]));
      most = std::max(most, static_cast<float>(x[at]));
    });
    scale = (most - least) / 255;
    zero = std::nearbyint(-least / scale);
  }

  [[nodiscard]] double steps(double value) const {
    return std::clamp(std::nearbyint(static_cast<float>(value) / scale), -zero, 255 - zero);
  }

  float scale;
  float zero;
};

TEST(Quantised, ADenseLayerIsExactInAJobOfAnyPrecision) {
  for_each_seed(80, [](Rng& rng, Accelerator& accelerator) {
    const Shape sizes = rng.shape(3, 150'000);
    const Index rows = sizes[0], depth = sizes[1], columns = sizes[2];
    Array x(rng, rng.float_type(), {rows, depth}, rng.pick({-3.0, 0.5}), 5);
    Array w = random_bytes(rng, rng.pick({DataType::Int8, kU8}), {depth, columns});
    Array zeros = random_bytes(rng, w.type(), rng.part_of({columns}));
    Array scales(rng, rng.float_type(), rng.part_of({columns}), 0.001, 0.01);
    Array bias(rng, kF32, rng.part_of({rows, columns}), -1, 1);
    Array scale(rng, kF32, {}), zero(rng, kU8, {}), out(rng, rng.float_type(), {rows, columns});
    const bool has_zeros = rng.one_in(2);
    accelerator.run({{calibrate(x, scale, zero, {0, 1}),
                      matmul(x, w, out,
                             {.bias = bias,
                              .scales = scales,
                              .b_zero_points = has_zeros ? zeros.tensor() : Tensor(),
                              .a_scale = scale,
                              .a_zero_point = zero})},
                     rng.pick({Precision::Float32, Precision::BFloat16, Precision::Int8})});
    const Calibration wanted(x);
    ASSERT_EQ(scale[{}], wanted.scale);
    ASSERT_EQ(zero[{}], wanted.zero);
    EXPECT_TRUE(matches(out, [&](const Position& at) {
      double sum = 0;
      for (Index k = 0; k < depth; ++k)
        sum += wanted.steps(x[{at[0], k}]) *
               (w[{k, at[1]}] - (has_zeros ? zeros.broadcast(at, 2) : 0));
      return Expected{std::fma(static_cast<float>(sum),
                               wanted.scale * static_cast<float>(scales.broadcast(at, 2)),
                               static_cast<float>(bias.broadcast(at, 2)))};
    }));
  });
}

TEST(Quantised, EachRowIsCalibratedByItself) {
  const std::vector<float> x{0, 0, 0, -51, 0, 204, 255, 510, 1, -255, -3, -1, 1, NAN, 2};
  std::vector<float> scales(5);
  std::vector<std::uint8_t> zeros(5);
  Accelerator().run(calibrate(Tensor(x, {5, 3}), Tensor(scales, {5}), Tensor(zeros, {5})));
  EXPECT_THAT(scales, testing::ElementsAre(1, 1, 2, 1, testing::IsNan()));
  EXPECT_THAT(zeros, testing::ElementsAre(0, 51, 0, 255, 0));
}

TEST(Quantised, UnsignedBytesSaturateAndComeBack) {
  std::vector<float> x{-500, -100, 1, 3, 500};
  std::vector<std::uint8_t> bytes(5);
  const Tensor quantised = Tensor(bytes, {5}).quantised(2, 200);
  Accelerator().run({{transform(Tensor(x, {5}), quantised), transform(quantised, Tensor(x, {5}))}});
  EXPECT_THAT(bytes, testing::ElementsAre(0, 150, 200, 202, 255));
  EXPECT_THAT(x, testing::ElementsAre(-400, -100, 0, 4, 110));
}

TEST(Quantised, WrongScalesAreRefusedByName) {
  Rng rng(1);
  Array x(rng, kF32, {2, 3}), w(rng, DataType::Int8, {3, 4}), out(rng, kF32, {2, 4});
  Array one(rng, kF32, {}), three(rng, kF32, {3}), zero(rng, kU8, {});
  const auto refusal = [&](const Tensor& a, const MatmulOptions& options,
                           const Options& card = {}) {
    return Accelerator(card).why_not(matmul(a, w, out, options), Precision::Int8).value_or("");
  };
  const Tensor scaled = x.tensor().quantised(1);
  using testing::HasSubstr;
  EXPECT_THAT(refusal(scaled, {.scales = three}),
              HasSubstr("scales has the shape [3], which does not broadcast to [4]"));
  EXPECT_THAT(refusal(x, {.a_scale = one}), HasSubstr("a_scale and a_zero_point, or neither"));
  EXPECT_THAT(refusal(scaled, {.a_scale = one, .a_zero_point = zero}),
              HasSubstr("no scale of its own"));
  EXPECT_THAT(refusal(scaled, {.b_zero_points = zero}), HasSubstr("must be of b's type"));
  EXPECT_THAT(refusal(scaled, {.scales = one}, {.capabilities = Capabilities::telum_2()}),
              HasSubstr("no scales or zero points in tensors"));
}

}  // namespace
}  // namespace caper::tensor::test

#include "tests/host/libs/tensor/products.hpp"

namespace caper::tensor::test {
namespace {

template <typename Random>
void check_against_reference(unsigned seeds, Index most_terms) {
  for_each_seed(seeds, [=](Rng& rng, Accelerator& accelerator) {
    Random random(rng, rng.pick({Precision::Float32, Precision::BFloat16, Precision::Int8}),
                  most_terms);
    accelerator.run(random.operation(), random.precision);
    EXPECT_TRUE(matches(random.out, std::cref(random)));
  });
}

TEST(Products, MatmulMatchesItsReference) { check_against_reference<RandomMatmul>(80, 40'000); }
TEST(Products, ConvolutionMatchesItsReference) {
  check_against_reference<RandomConvolution>(60, 30'000);
}
TEST(Products, EmbeddingMatchesItsReference) {
  check_against_reference<RandomEmbedding>(40, 40'000);
}

TEST(Products, PoolsMatchTheirReferences) {
  for_each_seed(48, [](Rng& rng, Accelerator& accelerator) {
    const Shape sizes = rng.shape(2, 1500);
    const RandomWindow window(rng, sizes[0]);
    const Index images = rng.between(1, 2);
    Array x(rng, rng.float_type(), {images, sizes[1], window.image[0], window.image[1]}, -4, 4);
    Array out(rng, rng.float_type(), {images, sizes[1], window.output[0], window.output[1]});
    const bool average = rng.one_in(2);
    const PoolOptions options{window.kernel, window.stride, window.given_padding(), window.dilation,
                              rng.one_in(2)};
    accelerator.run((average ? average_pool : max_pool)(x, out, options));
    EXPECT_TRUE(matches(out, [&](const Position& at) {
      double sum = 0, most = -INFINITY, taps = 0;
      window.for_each_tap(at, [&](Index y, Index across, Index, Index) {
        sum += x[{at[0], at[1], y, across}];
        most = std::max(most, x[{at[0], at[1], y, across}]);
        ++taps;
      });
      const auto whole = static_cast<double>(window.kernel[0] * window.kernel[1]);
      return average ? Expected{sum / (options.count_padding ? whole : taps), 4 * taps * kUnit}
                     : Expected{most};
    }));
  });
}

TEST(Products, TheVectorUnitGivesADepthwiseConvolutionTheArraysBits) {
  for_each_seed(80, [](Rng& rng, Accelerator& accelerator) {
    const Shape sizes = rng.shape(2, 3000);
    const RandomWindow window(rng, sizes[0]);
    const Index images = rng.between(1, 2), channels = std::min<Index>(sizes[1], 300);
    const Shape shape{images, channels, window.output[0], window.output[1]};
    Array x(rng, rng.float_type(), {images, channels, window.image[0], window.image[1]}, -4, 4);
    Array kernel(rng, rng.float_type(), {channels, 1, window.kernel[0], window.kernel[1]}, -1, 1);
    if (rng.one_in(4)) kernel.set({}, INFINITY);
    Shape biased = shape;
    for (Index& size : biased) size = rng.one_in(2) ? 1 : size;
    Array bias(rng, rng.float_type(), biased, -2, 2), out(rng, rng.float_type(), shape);
    const ConvolutionOptions options{rng.one_in(4) ? Tensor() : bias.tensor(),
                                     window.stride,
                                     window.given_padding(),
                                     window.dilation,
                                     channels,
                                     rng.one_in(2)};
    const Precision precision = rng.pick({Precision::Float32, Precision::BFloat16});
    const std::vector<unsigned char> unwritten = out.bytes();
    accelerator.run(convolution(x, kernel, out, options), precision);
    const std::vector<unsigned char> by_array = out.bytes();
    out.restore(unwritten);
    accelerator.run(depthwise_convolution(x, kernel, out, options), precision);
    EXPECT_TRUE(out.bytes() == by_array) << out.text();
  });
}

TEST(Products, ADepthwiseConvolutionTakesOneFilterForEachChannel) {
  Rng rng(1);
  Array x(rng, kF32, {1, 2, 3, 3}), kernel(rng, kF32, {4, 1, 3, 3}), out(rng, kF32, {1, 4, 1, 1});
  EXPECT_EQ(Accelerator().why_not(depthwise_convolution(x, kernel, out)),
            "the kernel has the shape [4, 1, 3, 3], but must be [channels, 1, height, width]");
  EXPECT_EQ(Accelerator().why_not(depthwise_convolution(x, kernel, out, {.groups = 4})),
            "it has a group for each of the 2 channels, not 4 groups");
}

TEST(Products, AWideWindowDoesNotReloadItsPatchForEachPixel) {
  constexpr Index kChannels = 256, kSide = 33;
  const Shape shape{1, kChannels, kSide, kSide};
  std::vector<float> in(kChannels * kSide * kSide), results(in.size()), weights(kChannels * 9);
  const Tensor kernel(weights.data(), kF32, {kChannels, 1, 3, 3});
  const Accelerator accelerator;
  const auto cycles = [&](const Operation& operation) {
    return accelerator.estimate({.operations = {operation}}).cycles;
  };
  for (const Shape& strides :
       {Shape{0, 1, kSide * kChannels, kChannels}, Shape{0, kSide * kSide, kSide, 1}}) {
    const Tensor x(in.data(), kF32, shape, strides), out(results.data(), kF32, shape, strides);
    for (const Index gap : {1, 6, 18, 36}) {
      const Padding padding{.before = {gap, gap}, .after = {gap, gap}};
      const ConvolutionOptions options{
          .padding = padding, .dilation = {gap, gap}, .groups = kChannels};
      const double on_array = cycles(convolution(x, kernel, out, options));
      EXPECT_LT(cycles(depthwise_convolution(x, kernel, out, options)), on_array) << gap;
      const PoolOptions pool{
          .kernel = {3, 3}, .stride = Pair{1, 1}, .padding = padding, .dilation = {gap, gap}};
      EXPECT_LT(cycles(max_pool(x, out, pool)), on_array) << gap;
    }
  }
}

TEST(Products, ASumIsOneChainOfFusedMultiplyAddsOnAnyDesignAndThreadCount) {
  constexpr Index kRows = 53, kDepth = 790, kColumns = 70;
  Rng rng(3);
  std::vector<float> a(kRows * kDepth), b(kDepth * kColumns), out(kRows * kColumns);
  for (auto* values : {&a, &b})
    std::ranges::generate(*values, [&] { return static_cast<float>(rng.real(-2, 2)); });
  for (const Precision precision : {Precision::Float32, Precision::BFloat16}) {
    const auto entering = [&](std::vector<float> values) {
      for (float& x : values) x = precision == Precision::BFloat16 ? float{BFloat16(x)} : x;
      return values;
    };
    const std::vector<float> left = entering(a), right = entering(b);
    std::vector<float> chain(out.size());
    for (std::size_t at = 0; at < chain.size(); ++at) {
      for (std::size_t k = 0; k < kDepth; ++k) {
        chain[at] = std::fma(left[at / kColumns * kDepth + k], right[k * kColumns + at % kColumns],
                             chain[at]);
      }
    }
    for_each_seed(4, [&](Rng&, Accelerator& accelerator) {
      std::ranges::fill(out, NAN);
      accelerator.run(matmul(Tensor(a, {kRows, kDepth}), Tensor(b, {kDepth, kColumns}),
                             Tensor(out, {kRows, kColumns})),
                      precision);
      EXPECT_TRUE(out == chain);
    });
  }
}

TEST(Products, FewRowsAreOneChainTooWhicheverWayTheWeightsLie) {
  for_each_seed(60, [](Rng& rng, Accelerator& accelerator) {
    const Index rows = rng.one_in(2) ? rng.between(1, 5) : rng.between(1, 70);
    const Index depth = rng.pick({1, 8}) * rng.between(1, 40), columns = rng.between(1, 300);
    const bool turned = rng.one_in(2);
    const auto random = [&](Index count) {
      std::vector<float> values(static_cast<std::size_t>(count));
      std::ranges::generate(values, [&] { return static_cast<float>(rng.real(-2, 2)); });
      return values;
    };
    const std::vector<float> a = random(rows * depth), b = random(depth * columns);
    std::vector<float> out = random(rows * columns), chain(out.size());
    for (Index at = 0; at < rows * columns; ++at) {
      float& sum = chain.begin()[at];
      for (Index k = 0, j = at % columns; k < depth; ++k) {
        sum = std::fma(a.begin()[at / columns * depth + k],
                       b.begin()[turned ? j * depth + k : k * columns + j], sum);
      }
    }
    accelerator.run(
        matmul(Tensor(a, {rows, depth}),
               turned ? Tensor(b, {columns, depth}).transposed() : Tensor(b, {depth, columns}),
               Tensor(out, {rows, columns})));
    EXPECT_TRUE(out == chain);
  });
}

TEST(Products, FlagsTransposeAndABiasAccumulatesInPlace) {
  const std::vector<float> a{1, 2, 3, 4, 5, 6}, b{1, 0, 2, 0, 1, 1};
  std::vector<float> out{100, 200, 300, 400};
  const Tensor sums(out, {2, 2});
  Accelerator().run(matmul(Tensor(a, {3, 2}), Tensor(b, {2, 3}), sums,
                           {.bias = sums, .transpose_a = true, .transpose_b = true}));
  EXPECT_THAT(out, testing::ElementsAre(111, 208, 314, 410));
}

TEST(Products, ComparesWithTheBias) {
  using enum Comparison;
  const std::vector<float> one{1}, row{1, 2, 3, NAN}, two{2};
  Accelerator accelerator;
  for (const auto& [comparison, expected] :
       std::vector<std::pair<Comparison, std::vector<float>>>{{Greater, {0, 0, 1, 0}},
                                                              {GreaterEqual, {0, 1, 1, 0}},
                                                              {Equal, {0, 1, 0, 0}},
                                                              {NotEqual, {1, 0, 1, 1}},
                                                              {LessEqual, {1, 1, 0, 0}},
                                                              {Less, {1, 0, 0, 0}}}) {
    std::vector<float> out(4, NAN);
    accelerator.run(matmul(Tensor(one, {1, 1}), Tensor(row, {1, 4}), Tensor(out, {1, 4}),
                           {.bias = Tensor(two, {}), .compare = comparison}));
    EXPECT_EQ(out, expected);
  }
}

TEST(Products, ConvolvesChannelsLastArraysWithAVectorOfBiases) {
  const std::vector<float> image{1, 10, 2, 20, 3, 30}, kernel{1, 0, 0, 1, 1, 0, 0, -1},
      bias{0.5, 100};
  std::vector<float> out(4);
  Accelerator().run(convolution(from_nhwc(Tensor(image, {1, 1, 3, 2})),
                                from_hwck(Tensor(kernel, {1, 2, 2, 2})),
                                from_nhwc(Tensor(out, {1, 1, 2, 2})), {.bias = Tensor(bias, {2})}));
  EXPECT_THAT(out, testing::ElementsAre(3.5, 90, 5.5, 90));
}

TEST(Products, Int8SumsAreExactBeyondWhatAFloatHolds) {
  const std::vector<std::int8_t> ones(3001, -128);
  std::int32_t sum = 0;
  const Tensor row = Tensor(ones, {1, 3001}).quantised(1, 127);
  Accelerator().run(matmul(row, row.transposed(), Tensor(&sum, {1, 1})), Precision::Int8);
  EXPECT_EQ(sum, 3001 * 255 * 255);
}

}  // namespace
}  // namespace caper::tensor::test

// tensor-rtl beside tensor.
#include "tests/host/libs/tensor/products.hpp"
#include "tools/benchmarks/tensor/workloads.hpp"

namespace caper::tensor::test {
namespace {

const std::string kSmallRtl = TEST_AFUS "/small-tensor.afu";

/// Gives the output's bytes, and puts back those that it had.
std::vector<unsigned char> outcome(Accelerator& accelerator, const Operation& operation,
                                   Precision precision, Array& out) {
  const std::vector<unsigned char> before = out.bytes();
  accelerator.run(operation, precision);
  std::vector<unsigned char> after = out.bytes();
  out.restore(before);
  return after;
}

template <typename Random>
void compare_twins(const std::string& afu, bool chaos, unsigned seeds, Index most_terms) {
  for (std::uint64_t seed = 0; seed < soak_or(25 * seeds, seeds); seed += 4) {
    Accelerator hardware(
        {.afu = afu,
         .card = {.profile = "on-chip", .chaos_seed = chaos ? std::optional(seed) : std::nullopt}});
    Accelerator model(
        {.card = {.speed = Speed::Fast, .chaos_seed = chaos ? std::optional(seed) : std::nullopt}});
    for (const std::uint64_t own : {seed, seed + 1, seed + 2, seed + 3}) {
      Rng rng(own);
      Random random(rng, rng.pick({Precision::BFloat16, Precision::Int8}), most_terms);
      const Operation operation = random.operation();
      ASSERT_TRUE(outcome(hardware, operation, random.precision, random.out) ==
                  outcome(model, operation, random.precision, random.out))
          << "seed " << own << ", " << random.out.text();
    }
  }
}

TEST(TensorTwins, MultiplyBitForBit) {
  compare_twins<RandomMatmul>(rtl("tensor"), false, 16, 60'000);
  compare_twins<RandomMatmul>(kSmallRtl, false, 40, 60'000);
}

TEST(TensorTwins, ConvolveBitForBit) {
  compare_twins<RandomConvolution>(rtl("tensor"), false, 16, 30'000);
  compare_twins<RandomConvolution>(kSmallRtl, false, 40, 30'000);
}

TEST(TensorTwins, GatherBitForBit) {
  compare_twins<RandomEmbedding>(rtl("tensor"), false, 12, 20'000);
  compare_twins<RandomEmbedding>(kSmallRtl, false, 24, 20'000);
}

TEST(TensorTwins, DoSoUnderChaos) {
  for (const std::string& afu : {rtl("tensor"), kSmallRtl}) {
    compare_twins<RandomMatmul>(afu, true, 8, 8000);
    compare_twins<RandomConvolution>(afu, true, 4, 8000);
    compare_twins<RandomEmbedding>(afu, true, 4, 4000);
  }
}

TEST(TensorTwins, AgreeOnInfinitiesNansZerosAndDenormals) {
  Accelerator hardware({.afu = rtl("tensor"), .card = {.profile = "on-chip"}}), model;
  for (std::uint64_t seed = 0; seed < soak_or(2000, 24); ++seed) {
    Rng rng(seed);
    const double size = rng.pick({1.0, 1e-5, 1e-20, 1e-23, 1e19});
    const auto odd = [&](const Shape& shape) {
      Array array(rng, rng.float_type(), shape, -size, size, Array::kDense);
      for_each_position(shape, [&](const Position& at) {
        if (rng.one_in(25))
          array.set(at, rng.pick({0.0F, -0.0F, 1e-40F, -0.0F, 3e38F, INFINITY, -INFINITY, NAN}));
      });
      return array;
    };
    Array a = odd({24, 3}), b = odd({3, 20}), bias = odd({20});
    Array out(rng, rng.one_in(5) ? DataType::Int8 : rng.float_type(), {24, 20}, Array::kDense);
    const Precision precision = rng.one_in(4) ? Precision::Int8 : Precision::BFloat16;
    const Operation operation = matmul(a.tensor().quantised(0.013F, 5), b.tensor().quantised(0.02F),
                                       out.tensor().quantised(0.03F, -7),
                                       {.bias = rng.one_in(2) ? bias.tensor() : Tensor(),
                                        .scale = rng.pick({1.0F, 0.3F}),
                                        .relu = rng.one_in(3)});
    ASSERT_TRUE(outcome(hardware, operation, precision, out) ==
                outcome(model, operation, precision, out))
        << "seed " << seed;
  }
}

TEST(TensorTwins, TakeTheSameCyclesWithinATenth) {
  for (const char* profile : {"capi1", "on-chip"}) {
    const CardOptions timed{.profile = profile};
    for (const auto& [afu, design] :
         {std::pair(rtl("tensor"), Design()), {kSmallRtl, kSmallDesign}}) {
      Accelerator hardware({.afu = afu, .card = timed}), model({.card = timed, .design = design});
      for (const bench::Workload& workload : bench::small_workloads()) {
        const Report real = hardware.run(workload.job), modelled = model.run(workload.job);
        const auto cycles = static_cast<double>(real.cycles);
        EXPECT_NEAR(static_cast<double>(modelled.cycles), cycles, cycles / 10)
            << workload.name << " on " << profile << ", " << afu;
        EXPECT_EQ(modelled.array_busy_cycles, real.array_busy_cycles) << workload.name;
      }
    }
  }
}

TEST(TensorTwins, ALargeMultiplyKeepsTheArrayBusy) {
  constexpr Index kSize = 384;
  std::vector<BFloat16> a(kSize * kSize, BFloat16(1));
  std::vector<float> out(a.size());
  Accelerator hardware({.afu = rtl("tensor"), .card = {.profile = "on-chip"}});
  const Tensor square(a, {kSize, kSize});
  const Report report =
      hardware.run(matmul(square, square, Tensor(out, {kSize, kSize})), Precision::BFloat16);
  EXPECT_THAT(out, testing::Each(kSize));
  EXPECT_EQ(report.array_busy_cycles, kSize * kSize * kSize / 256);
  EXPECT_GE(report.array_busy_cycles * 10, report.cycles * 8);
}

TEST(TensorTwins, TheRtlReportsJustWhatItHas) {
  using enum Feature;
  const Accelerator hardware({.afu = rtl("tensor"), .design = {.array_size = 128}});
  EXPECT_THAT(
      hardware.capabilities().features(),
      testing::ElementsAre(Matmul, Convolution, Embedding, BFloat16Precision, Int8Precision,
                           MatmulTranspose, MatmulBroadcastA, ExplicitPadding, Groups, Dilation));
  const auto sizes = [](const Design& design) {
    return std::tuple(design.array_size, design.vector_width, design.scratchpad_kib);
  };
  EXPECT_EQ(sizes(hardware.design()), sizes(Design()));
  EXPECT_EQ(sizes(Accelerator({.afu = kSmallRtl}).design()), sizes(kSmallDesign));
}

}  // namespace
}  // namespace caper::tensor::test

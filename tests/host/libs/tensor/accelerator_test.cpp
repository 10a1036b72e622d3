#include <cfenv>
#include <thread>

#include "host/libs/tensor/encoding.hpp"
#include "tests/host/libs/tensor/arrays.hpp"
#include "tools/benchmarks/tensor/workloads.hpp"

namespace caper::tensor::test {
namespace {

/// For what is only asked about.
Tensor nowhere(const Shape& shape, DataType type = kF32) {
  static std::uintptr_t address = 0;
  return {reinterpret_cast<void*>(address += std::uintptr_t{1} << 44), type, shape};
}

TEST(TensorCapabilities, FollowTheTelums) {
  const Tensor row = nowhere({8}), square = nowhere({8, 8}), out = nowhere({8, 8}),
               stack = nowhere({2, 8, 8});
  const Tensor image = nowhere({1, 2, 8, 8}), kernel = nowhere({2, 2, 3, 3});
  // The first of Telum I, Telum II and everything that has it.
  const std::vector<std::pair<Operation, int>> cases{
      {add(square, square, out), 0},
      {add(square, row, out), 2},
      {sqrt(square, out), 1},
      {gelu(square, out), 1},
      {gelu_erf(square, out), 2},
      {softmax(square, out, {.log = true}), 0},
      {softmax(square, out, {.count = 3}), 1},
      {layer_norm(square, out, {.scale = nowhere({})}), 1},
      {layer_norm(square, out, {.scale = row}), 2},
      {reduce(square, Reduction::Mean, row), 0},
      {reduce(square, Reduction::ArgMax, nowhere({8}, DataType::Int32)), 1},
      {reduce(square, Reduction::Sum, row), 2},
      {matmul(stack, square, nowhere({2, 8, 8}), {.bias = row}), 0},
      {matmul(square, stack, nowhere({2, 8, 8})), 1},
      {matmul(square, square, out, {.transpose_b = true}), 1},
      {convolution(image, kernel, nowhere({1, 2, 8, 8}), {.padding = Padding::all(1)}), 0},
      {convolution(image, kernel, nowhere({1, 2, 4, 4}),
                   {.stride = {2, 2}, .padding = Padding::same()}),
       0},
      {convolution(image, kernel, nowhere({1, 2, 4, 4}),
                   {.stride = {2, 2}, .padding = Padding::all(1)}),
       2},
      {convolution(image, kernel, nowhere({1, 2, 4, 4}), {.dilation = {2, 2}}), 2},
      {convolution(image, kernel, nowhere({1, 2, 1, 1}), {.stride = {14, 14}}), 2},
      {relu(nowhere({32769}), nowhere({32769})), 1},
      {relu(nowhere({2, 2, 2, 2, 2}), nowhere({2, 2, 2, 2, 2})), 2},
      {attention(square, square, square, out), 2}};
  const std::array sets{Capabilities::telum_1(), Capabilities::telum_2(),
                        Capabilities::everything()};
  for (std::size_t set = 0; set < sets.size(); ++set) {
    const Accelerator accelerator({.capabilities = sets[set]});
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const auto why_not = accelerator.why_not(cases[i].first, Precision::BFloat16);
      EXPECT_EQ(!why_not, std::cmp_less_equal(cases[i].second, set))
          << "case " << i << ": " << why_not.value_or("");
    }
  }
  Accelerator telum({.capabilities = Capabilities::telum_1()});
  EXPECT_THAT(
      thrown_by<OperationError>([&] { telum.run(matmul(square, square, out)); }).what(),
      HasSubstr(
          "(matmul): this accelerator has no float32 precision: give the job Precision::BFloat16"));
  EXPECT_EQ(sets[0].with(Feature::Float32Precision).lacks(matmul(square, square, out)),
            std::nullopt);
}

TEST(TensorCost, IsNearWhatTheAfuTakesAndTouchesNothing) {
  for (const char* profile : {"capi1", "on-chip"}) {
    Accelerator accelerator({.card = {.speed = Speed::Timed, .profile = profile}});
    std::vector<bench::Workload> workloads = bench::small_workloads();
    std::ranges::move(bench::vector_workloads(), std::back_inserter(workloads));
    for (const bench::Workload& workload : workloads) {
      accelerator.run(workload.job);
      const Statistics before = accelerator.statistics();
      const auto cycles = static_cast<double>(accelerator.run(workload.job).cycles);
      const auto read = static_cast<double>((accelerator.statistics() - before).bytes_read);
      const Cost cost = accelerator.estimate(workload.job);
      EXPECT_NEAR(cost.cycles, cycles, cycles / 5) << workload.name << " on " << profile;
      EXPECT_NEAR(cost.bytes_read, read, read / 5 + 128) << workload.name;
    }
  }
}

TEST(TensorCost, FollowsTheDesignAndTheAssumptions) {
  const Job job{{matmul(nowhere({2048, 1024}), nowhere({1024, 512}), nowhere({2048, 512}))},
                Precision::BFloat16};
  const Link fast = Link::of({.profile = "on-chip"});
  const Cost cost = estimate(job, {}, fast);
  EXPECT_EQ(cost.multiply_adds, 0x1p30);
  EXPECT_EQ(cost.bytes_written, 2048 * 512 * 4);
  EXPECT_NEAR(cost.cycles, 0x1p22, 0x1p17);
  EXPECT_DOUBLE_EQ(cost.array_utilisation, 0x1p22 / cost.cycles);
  EXPECT_DOUBLE_EQ(cost.seconds, cost.cycles / 2e9);
  EXPECT_NEAR(estimate(job, {.array_size = 32}, fast).cycles, 0x1p20, 0x1p17);
  EXPECT_NEAR(estimate(job, {.clock_mhz = 500}, fast).seconds, 4 * cost.seconds, cost.seconds / 10);
  EXPECT_NEAR(estimate({job.operations}, {.float32_passes = 3}, fast).cycles, 3 * 0x1p22, 0x1p17);
  EXPECT_GT(estimate(job, {.scratchpad_kib = 64}, fast).bytes_read, 4 * cost.bytes_read);
  EXPECT_LT(estimate(job, {.array_size = 128}).array_utilisation, 0.1);
  EXPECT_DOUBLE_EQ(
      estimate(job, {}, fast, {0, 2, 0, 0, 0, 10, 3}).joules,
      0x1p30 * 2e-12 + (cost.bytes_read + cost.bytes_written) * 1e-11 + 3 * cost.seconds);
  const Job wide{{gelu(nowhere({1 << 20}), nowhere({1 << 20}))}};
  EXPECT_GT(estimate(wide, {.vector_width = 4}, fast).cycles,
            3.5 * estimate(wide, {}, fast).cycles);
}

TEST(TensorCost, AnswersForAJobFarTooLongToRun) {
  const Shape huge{1 << 19, 1 << 19};
  const Cost cost =
      estimate({{matmul(nowhere(huge), nowhere(huge), nowhere(huge))}, Precision::BFloat16});
  EXPECT_NEAR(cost.multiply_adds / 0x1p57, 1, 0.01);
  constexpr Index kTimes = 1'000'000;
  const Operation layer =
      gru(nowhere({kTimes, 1, 512}), nowhere({24, 512}), nowhere({24, 8}), nowhere({kTimes, 1, 8}));
  EXPECT_NEAR(estimate({{layer}}).multiply_adds / (kTimes * 24 * (512 + 8)), 1, 0.01);
  EXPECT_THROW(estimate({{relu(nowhere({2}), nowhere({3}))}}), OperationError);
}

TEST(TensorAccelerator, RefusesABadDesignOrAnotherAfu) {
  const auto cause = [](const Options& options) {
    return std::string(thrown_by<std::invalid_argument>([&] { Accelerator{options}; }).what());
  };
  EXPECT_THAT(cause({.design = {.array_size = 65536 + 16}}),
              HasSubstr("array_size must be a power of two"));
  EXPECT_THAT(cause({.design = {.scratchpad_kib = 1}}), HasSubstr("scratchpad_kib"));
  EXPECT_THAT(cause({.design = {.clock_mhz = NAN}}), HasSubstr("clock_mhz"));
  EXPECT_THAT(cause({.threads = 0}), HasSubstr("threads"));
  EXPECT_THAT(thrown_by<OpenError>([] { Accelerator({.afu = "memcopy"}); }).what(),
              HasSubstr("not a tensor AFU"));
  EXPECT_EQ(Accelerator({.design = {.clock_mhz = 940}}).design().clock_mhz, 940);
}

TEST(TensorAccelerator, OverlapsLoadsWithTheArray) {
  const bench::Workload workload = bench::workload_of(bench::MatmulShape{256, 512, 256, kF32});
  Accelerator accelerator({.design = {.scratchpad_kib = 512}});
  const Statistics before = accelerator.statistics();
  const Report report = accelerator.run(workload.job);
  const double loading =
      static_cast<double>((accelerator.statistics() - before).bytes_read) / 3.3 / 4;
  const auto busy = static_cast<double>(report.array_busy_cycles);
  EXPECT_GT(std::min(loading, busy), std::max(loading, busy) / 2);
  EXPECT_LT(static_cast<double>(report.cycles), 0.75 * (loading + busy));
}

TEST(TensorAccelerator, FastSpeedKeepsNearTimedAndThreadsChangeNoCycle) {
  std::vector<bench::Workload> workloads = bench::vector_workloads();
  workloads.push_back(bench::workload_of(bench::MatmulShape{64, 384, 1000, kF32, false, 20}));
  workloads.push_back(bench::workload_of(bench::MatmulShape{2, 1024, 512, kF32, true}));
  for (const char* profile : {"capi1", "opencapi", "on-chip"}) {
    const CardOptions fast{.speed = Speed::Fast, .profile = profile};
    Accelerator timed({.card = {.profile = profile}}), alone({.card = fast}),
        threaded({.card = fast, .threads = 3});
    for (bench::Workload& workload : workloads) {
      workload.job.precision = Precision::Float32;
      const auto cycles = static_cast<double>(timed.run(workload.job).cycles);
      const std::uint64_t quick = alone.run(workload.job).cycles;
      EXPECT_NEAR(static_cast<double>(quick), cycles, cycles / 10)
          << workload.name << " on " << profile;
      EXPECT_EQ(threaded.run(workload.job).cycles, quick) << workload.name;
    }
  }
}

TEST(TensorAccelerator, LongOperationsAreSharedAmongThreadsWithNoPartLost) {
  // Each takes several rounds.
  constexpr Index kRows = 700, kDepth = 2100, kColumns = 1500, kHeads = 600;
  std::vector<float> a(kRows * kDepth), b(kDepth * kColumns, 1), out(kRows * kColumns);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i / kDepth % 7);
  for (const unsigned threads : {1U, 3U}) {
    Accelerator accelerator({.threads = threads});
    std::ranges::fill(out, 1);
    const Tensor result(out, {kRows, kColumns});
    accelerator.run(matmul(Tensor(a, {kRows, kDepth}), Tensor(b, {kDepth, kColumns}), result,
                           {.bias = result}));
    for (std::size_t i = 0; i < out.size(); ++i)
      ASSERT_EQ(out[i], a[i / kColumns * kDepth] * kDepth + 1) << i;
    const Tensor heads(a, {kHeads, 1, 8}, {kDepth, 0, 1});
    accelerator.run(attention(heads, heads, heads, Tensor(out, {kHeads, 1, 8})));
    for (std::size_t i = 0; i < kHeads * 8; ++i) ASSERT_EQ(out[i], a[i / 8 * kDepth]) << i;
  }
}

TEST(TensorAccelerator, CountsALineThatTwoRowsShareOnceAtEitherSpeed) {
  constexpr Index kRows = 300, kDepth = 60;
  struct alignas(128) {
    std::array<float, kRows * 64 + 32> a{};
    std::array<float, kDepth * 32> b{};
    std::array<float, kRows * 32> out{};
  } static arrays;
  for (const Index pitch : {61, 64}) {
    const auto bytes_read = [&](Speed speed) {
      Accelerator accelerator({.card = {.speed = speed}});
      const Statistics before = accelerator.statistics();
      accelerator.run(matmul(Tensor(&arrays.a[20], kF32, {kRows, kDepth}, {pitch, 1}),
                             Tensor(arrays.b, {kDepth, 32}), Tensor(arrays.out, {kRows, 32})));
      return (accelerator.statistics() - before).bytes_read;
    };
    EXPECT_EQ(bytes_read(Speed::Fast), bytes_read(Speed::Timed)) << pitch;
  }
}

TEST(TensorAccelerator, TakesJobsFromManyThreadsAndMoreThanItsQueueHolds) {
  Accelerator accelerator({.threads = 2});
  std::array<float, 3> counts{};
  const float one = 1;
  {
    std::vector<std::jthread> threads;
    threads.reserve(counts.size());
    for (float& count : counts) {
      threads.emplace_back([&] {
        const Job job{{add(Tensor(&count, {}), Tensor(&one, {}), Tensor(&count, {}))}};
        for (int i = 0; i < 299; ++i) static_cast<void>(accelerator.submit(job));
        accelerator.run(job);
      });
    }
  }
  EXPECT_THAT(counts, testing::Each(300));
}

TEST(TensorAccelerator, ItsEndCancelsAJobAndLeavesTheMemoryAlone) {
  std::optional<Submission> run;
  {
    const bench::Workload workload = bench::workload_of(bench::MatmulShape{256, 256, 256, kF32});
    Accelerator accelerator({.threads = 2});
    const Job endless{std::vector(5000, workload.job.operations[0])};
    run = accelerator.submit(endless);
    EXPECT_THROW(run->wait(Cycles{2'000'000}), TimeoutError);
  }
  EXPECT_THROW(run->wait(), DetachedError);
}

TEST(TensorAccelerator, KeepsItsOwnRoundingWhateverTheProgramsIs) {
  std::vector<float> x(2001);
  std::ranges::generate(x, [i = -1000]() mutable { return static_cast<float>(i++) * 0.05F; });
  const auto results_under = [&](int mode) {
    std::vector<std::int8_t> bytes(x.size());
    std::vector<float> floats(200);
    const Tensor row(x, {1, 47});
    std::fesetround(mode);
    Accelerator accelerator;
    accelerator.run({{transform(Tensor(x, {2001}), Tensor(bytes, {2001}).quantised(0.1F)),
                      exp(row, Tensor(floats, {1, 47})),
                      attention(Tensor(&x[990], {1, 47}), Tensor(&x[950], {2, 47}),
                                Tensor(x, {2, 47}), Tensor(&floats[50], {1, 47}))}});
    accelerator.run(
        matmul(row.quantised(0.7F), row.quantised(0.3F).transposed(), Tensor(&floats[100], {1, 1})),
        Precision::Int8);
    std::fesetround(FE_TONEAREST);
    return std::pair(bytes, floats);
  };
  EXPECT_TRUE(results_under(FE_UPWARD) == results_under(FE_TONEAREST));
  EXPECT_TRUE(results_under(FE_DOWNWARD) == results_under(FE_TONEAREST));
}

TEST(TensorList, ThatTheLibraryWouldNeverWriteIsRefusedByBothTwins) {
  alignas(128) static core::Operation wire;
  std::vector<float> memory(8);
  const Operation good =
      matmul(Tensor(memory.data(), {1, 2}), Tensor(&memory[2], {2, 1}), Tensor(&memory[4], {1, 1}));
  for (const std::string& afu : {std::string("tensor"), rtl("tensor")}) {
    TestBench bench(afu);
    core::WireJob job{.arguments = detail::arguments_for({}, Precision::BFloat16)};
    job.arguments.first = &wire;
    const auto status_after = [&](auto change) -> std::uint64_t {
      wire = detail::Encoded::of(good).wire;
      change();
      try {
        return bench.run(job, kAmple).status;
      } catch (const JobError& error) {
        return error.status();
      }
    };
    EXPECT_EQ(status_after([] { wire.code = Feature::Dilation; }), CAPER_JOB_INVALID);
    EXPECT_EQ(status_after([] { wire.tensors[1].present = 0; }), CAPER_JOB_INVALID);
    EXPECT_EQ(status_after([] { wire.next = HostPtr<const core::Operation>::at(128); }),
              CAPER_JOB_BAD_ADDRESS);
    EXPECT_EQ(status_after([] {}), CAPER_JOB_DONE);
  }
}

}  // namespace
}  // namespace caper::tensor::test

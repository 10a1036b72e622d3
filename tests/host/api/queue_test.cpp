#include <thread>

#include "tests/host/api/support.hpp"

namespace caper::test {
namespace {

TEST(Queue, SixteenThreadsShareOne) {
  constexpr std::size_t kThreads = 16;
  constexpr std::size_t kJobs = 24;
  for (const Twin& twin : twins_of("memcopy")) {
    for (const Completion completion : {Completion::Poll, Completion::Interrupt}) {
      std::array<std::array<std::uint64_t, kJobs>, kThreads> copies{};
      Context afu = Card(twin.afu, twin.options).attach();
      Queue queue(afu, {.depth = 8, .completion = completion});
      std::vector<std::jthread> threads;
      for (auto& own : copies) {
        threads.emplace_back([&queue, &own] {
          std::array<std::uint64_t, kJobs> numbers{};
          std::vector<Future<caper_memcopy_job>> futures;
          for (std::size_t i = 0; i < kJobs; ++i) {
            numbers[i] = address_of(&own[i]);
            futures.push_back(queue.submit(copy_job(&own[i], &numbers[i], sizeof numbers[i])));
            if (i % 5 == 0) futures[i].get();
          }
          for (std::size_t i = 0; i < kJobs; ++i) EXPECT_EQ(futures[i].get().destination, &own[i]);
          EXPECT_EQ(own, numbers);
        });
      }
      threads.clear();
      EXPECT_EQ(afu.statistics().interrupts, completion == Completion::Poll ? 0 : kThreads * kJobs);
      EXPECT_EQ(afu.read(Register<const std::uint64_t>{CAPER_REGISTER_FINISHED}), kThreads * kJobs);
      EXPECT_EQ(afu.wait_event(0s), std::nullopt);
    }
  }
}

TEST(Queue, JobsRunSideBySideAndABatchRepeatsItsCycles) {
  Context afu = Card(QUIRKS_AFU).attach();
  Queue queue(afu);
  afu.write(kAddend, -1);
  const std::vector jobs(2 * kQuirksAtOnce, QuirkJob{{Quirk::Add, 1'000'000}});
  const auto cycles = [&] {
    return afu
        .measure([&] {
          for (const Future<QuirkJob>& future : queue.submit_all(jobs))
            EXPECT_EQ(future.get().results, 999'999U);
        })
        .cycles;
  };
  EXPECT_THAT(cycles(), testing::AllOf(testing::Gt(2'000'000U), testing::Lt(2'002'000U)));
  EXPECT_EQ(cycles(), cycles());
}

TEST(Queue, ABatchMayBeLongerThanTheQueueAndFuturesOutliveIt) {
  std::vector<QuirkJob> jobs;
  for (std::uint64_t i = 0; i < 50; ++i) jobs.push_back({{Quirk::Add, 5000 - i * 100}});
  for (const std::size_t depth : {1U, 4U}) {
    std::vector<Future<QuirkJob>> futures;
    {
      Context afu = Card(QUIRKS_AFU).attach();
      Queue queue(afu, {.depth = depth});
      futures = queue.submit_all(jobs);
      afu.wait_until([&] { return std::ranges::all_of(futures, &Future<QuirkJob>::ready); });
    }
    for (std::size_t i = 0; i < jobs.size(); ++i)
      EXPECT_EQ(futures[i].get().results, jobs[i].arguments.number);
  }
}

TEST(Queue, ACyclicListIsCancelledWithItsQueueOrFromAnotherThread) {
  const Node cycle{&cycle, 1};
  const Node single{nullptr, 5};
  for (const Twin& twin : twins_of("walk")) {
    const Card card(twin.afu, twin.options);
    Context afu = card.attach();
    std::optional<Queue> queue(std::in_place, afu, QueueOptions{.depth = 1});
    const auto endless = queue->submit(walk_of(&cycle));
    EXPECT_THROW(endless.get(2ms), TimeoutError);
    EXPECT_THROW(endless.get(Cycles{5000}), TimeoutError);
    EXPECT_THAT(thrown_by<TimeoutError>([&] { queue->submit(walk_of(&single), 1ms); }).cause(),
                HasSubstr("no room"));
    EXPECT_THROW(queue->submit_all(std::vector(2, walk_of(&single)), Cycles{100}), TimeoutError);
    EXPECT_FALSE(endless.ready());
    queue.reset();
    EXPECT_TRUE(endless.ready());
    EXPECT_THROW(endless.get(), DetachedError);

    afu = card.attach();
    queue.emplace(afu, QueueOptions{.completion = Completion::Interrupt});
    EXPECT_EQ(queue->submit(walk_of(&single)).get().sum, 5U);
    const auto again = queue->submit(walk_of(&cycle));
    const std::jthread waiter([&] { EXPECT_THROW(again.get(), DetachedError); });
    afu.detach();
    EXPECT_THROW(queue->submit(walk_of(&single)), DetachedError);
  }
}

TEST(Queue, AFailedJobNamesItsAddressAndTheNextWorks) {
  const Node node{reinterpret_cast<const Node*>(0x1000), 7};
  Context afu = Card("walk").attach();
  Queue queue(afu);
  const auto future = queue.submit(walk_of(&node));
  const auto error = thrown_by<JobError>([&] { future.get(); });
  EXPECT_EQ(std::tuple(error.context(), error.status(), error.address()),
            std::tuple("walk", CAPER_JOB_BAD_ADDRESS, 0x1000));
  EXPECT_EQ(future.wait().count, 1U);
  EXPECT_EQ(thrown_by<FaultError>([&] { afu.wait_interrupt(); }).address(), 0x1000);
  EXPECT_EQ(queue.submit(walk_of(nullptr)).get().count, 0U);
}

TEST(Queue, NothingIsWrittenAfterAJobsStatus) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    std::vector<std::uint64_t> memory(4096);
    Context afu = Card(QUIRKS_AFU, {.speed = Speed::Fast,
                                    .chaos_seed = seed < 5 ? std::nullopt : std::optional(seed)})
                      .attach();
    Queue queue(afu);
    queue.submit(QuirkJob{{Quirk::AbandonWrite, 100 + 50 * seed, memory.data()}}).wait();
    const std::vector at_status = memory;
    EXPECT_THROW(afu.wait_until([] { return false; }, Cycles{100'000}), TimeoutError);
    EXPECT_TRUE(memory == at_status) << seed;
  }
}

TEST(Queue, IsRefusedWhereItCannotWork) {
  Context afu = Card("walk").attach();
  EXPECT_THROW(Queue(afu, {.depth = 3}), std::invalid_argument);
  EXPECT_THROW(Queue(afu, {.depth = 1 << 21}), std::invalid_argument);
  for (int round = 0; round < 2; ++round) {
    Queue queue(afu);
    EXPECT_THROW(Queue{afu}, BusyError);
    EXPECT_EQ(queue.submit(walk_of(nullptr)).get().status, CAPER_JOB_DONE);
  }
  Context other = Card(HISTOGRAM_AFU).attach();
  EXPECT_THAT(thrown_by<OpenError>([&] { Queue{other}; }).cause(), HasSubstr("no job queue"));
}

TEST(Queue, TheTwinsRefuseTheSameMisuse) {
  const Register<std::uint64_t> doorbell{CAPER_REGISTER_DOORBELL};
  const Node cycle{&cycle, 1};
  const caper_walk_job endless = walk_of(&cycle);
  for (const Twin& twin : twins_of("walk")) {
    const Card card(twin.afu, twin.options);
    const auto error_after = [&](HostPtr<const void> wed,
                                 const std::function<void(Context&)>& misuse) {
      Context afu = card.attach(wed);
      misuse(afu);
      const auto error = thrown_by<AfuError>([&] { afu.wait_until([] { return false; }); });
      return std::tuple(error.code(), error.address());
    };
    EXPECT_EQ(error_after({}, [&](Context& afu) { afu.write(doorbell, 0x1008); }),
              std::tuple(CAPER_ERROR_BAD_JOB, 0x1008));
    EXPECT_EQ(error_after({}, [&](Context& afu) { afu.write(doorbell, 0x1000); }),
              std::tuple(CAPER_ERROR_BAD_JOB, 0x1000));
    EXPECT_EQ(error_after(&endless,
                          [&](Context& afu) {
                            for (std::uint64_t i = 0; i <= CAPER_JOB_QUEUE_DEPTH; ++i)
                              afu.write(doorbell, 128 * i);
                          }),
              std::tuple(CAPER_ERROR_TOO_MANY_JOBS, 128 * CAPER_JOB_QUEUE_DEPTH));
    EXPECT_EQ(error_after({},
                          [&](Context& afu) {
                            afu.write(Register<std::uint64_t>{CAPER_REGISTER_QUEUE}, 0x1000 + 2);
                            afu.write(Register<std::uint32_t>{CAPER_REGISTER_QUEUE_TAIL + 4}, 5);
                          }),
              std::tuple(CAPER_ERROR_TOO_MANY_JOBS, 0x1000));
  }
}

TEST(TestBench, TheCycleLimitIsExactAndNothingIsLeftRunning) {
  const QuirkJob job{{Quirk::Add, 5000}};
  TestBench first(QUIRKS_AFU, {.chaos_seed = 7});
  first.run(job, kAmple);
  const std::uint64_t cycles = first.statistics().cycles;
  EXPECT_NO_THROW(TestBench(QUIRKS_AFU, {.chaos_seed = 7}).run(job, Cycles{cycles}));
  EXPECT_THAT(thrown_by<TimeoutError>([&] {
                TestBench(QUIRKS_AFU, {.chaos_seed = 7}).run(job, Cycles{cycles - 1});
              }).what(),
              HasSubstr("quirks.afu under chaos with seed 7: the job did not finish within"));

  TestBench bench(QUIRKS_AFU);
  EXPECT_THROW(bench.run(QuirkJob{{Quirk::Hang}}, kAmple), TimeoutError);
  EXPECT_EQ(thrown_by<AfuError>([&] { bench.run(QuirkJob{{Quirk::BadInterrupt}}, kAmple); }).code(),
            kViolationError);
  const auto error = thrown_by<AfuError>([&] { bench.run(QuirkJob{{Quirk::Throw}}, kAmple); });
  EXPECT_EQ(error.code(), kExceptionError);
  EXPECT_THAT(error.cause(), HasSubstr("out of tea"));
  EXPECT_EQ(bench.run(job, kAmple).results, 5000U);
}

}  // namespace
}  // namespace caper::test

#include "tests/afu/kit/script.hpp"

namespace caper::afu::test {
namespace {

Task<> throw_after(std::uint64_t cycles) {
  co_await compute(cycles);
  throw std::runtime_error("out of tea");
}

TEST(Tasks, AResetCancelsAtAnyAwaitAndTheNextStartWorks) {
  for (const psl::Parameters& way : {kTimed, kFast, chaos(4)}) {
    const Pages pages(1);
    const auto alive = std::make_shared<int>();
    const auto worker = [&](char* at) -> Task<> {
      const std::shared_ptr<void> held = alive;
      std::vector<char> buffer(700);
      prefetch(host(at + 2048), 300);
      co_await read(host(at + 3), buffer);
      std::ranges::fill(buffer, 'w');
      co_await compute(50);
      co_await compare_and_swap(host(at + 1024), 0, 'c');
      co_await write(host(at + 5), buffer);
      co_await interrupt();
    };
    Script script(way, [&]() -> Task<> {
      std::array workers{worker(pages.at(0)), worker(pages.at(0) + 4096)};
      for (Task<>& task : workers) co_await task;
    });
    for (psl::Cycle at = 0; at < 2500; at += 7) {
      script.psl.run(at);
      script.reset();
      ASSERT_EQ(alive.use_count(), 1) << at;
      std::memset(pages.at(0), 0, 8192);
      script.settle();
      ASSERT_EQ(std::count(pages.at(0), pages.at(0) + 8192, 0), 8192) << at;
      script.start();
    }
    EXPECT_EQ(script.settle().psl.state(), psl::JobState::Ended);
    EXPECT_THAT(script.reports.warnings, IsEmpty());
    EXPECT_EQ(std::count(pages.at(0), pages.at(1), 'w'), 1400);
  }
}

TEST(Tasks, ACancelledAccessLeavesItsBufferAloneAndTheRestGoOn) {
  for (const psl::Parameters& way : every_way()) {
    const Pages pages(1);
    std::memset(pages.at(0), 'm', Pages::kSize);
    Script(way, [&]() -> Task<> {
      for (std::uint64_t delay = 0; delay < 900; delay += 37) {
        std::vector<char> buffer(20'000);
        Pending<> load = read(host(pages.at(0)), buffer);
        Pending<char> swap = compare_and_swap(host(pages.at(0) + 30'000), 'm', 'm');
        Pending<char> other = compare_and_swap(host(pages.at(0) + 40'000), 'm', 'm');
        co_await compute(delay);
        load = {};
        swap = {};
        std::ranges::fill(buffer, 0);
        const char found = co_await other;
        co_await read(host(pages.at(0)));
        EXPECT_EQ(found, 'm');
        EXPECT_EQ(std::ranges::count(buffer, 0), 20'000);
      }
    }).expect_clean_end();
  }
}

Task<std::uint64_t> descend(std::uint64_t levels) {
  co_await compute(1);
  if (levels == 0) co_return 0;
  const std::uint64_t below = co_await descend(levels - 1);
  co_return below + 1;
}

TEST(Tasks, AVeryDeepChainEndsOrIsCancelledWithoutUsingTheStack) {
  Script(kTimed, []() -> Task<> {
    const std::uint64_t levels = co_await descend(200'000);
    EXPECT_EQ(levels, 200'000U);
    const Task<std::uint64_t> cancelled = descend(1'000'000);
    co_await compute(200'000);
    EXPECT_FALSE(cancelled.done());
  }).expect_clean_end();
}

TEST(Tasks, ASignalWakesThoseWhoWait) {
  Script(kTimed, []() -> Task<> {
    Signal signal;
    int level = 0;
    const auto wait_for = [&](int wanted) -> Task<std::uint64_t> {
      while (level < wanted) co_await signal;
      co_return cycle();
    };
    Task<std::uint64_t> first = wait_for(1);
    Task<std::uint64_t> cancelled = wait_for(1);
    Task<std::uint64_t> second = wait_for(2);
    for (int step = 0; step < 2; ++step) {
      co_await compute(10);
      ++level;
      signal.notify();
      cancelled = {};
    }
    const std::uint64_t later = co_await second;
    const std::uint64_t sooner = co_await first;
    EXPECT_EQ(later - sooner, 10U);
  }).expect_clean_end();
}

TEST(Tasks, AnExceptionGoesToWhoeverAwaitsOrElseBecomesAnAfuError) {
  const auto error_of = [](Script::Body body) {
    Script script(kTimed, std::move(body));
    script.settle();
    return script.reports.errors.empty()
               ? std::pair(0UL, std::string())
               : std::pair(script.reports.errors[0], script.reports.error_causes[0]);
  };
  const auto is_escape = [](const char* words) {
    return testing::Pair(kExceptionError, HasSubstr(words));
  };
  EXPECT_THAT(error_of([] { return throw_after(0); }), is_escape("the AFU: out of tea"));
  EXPECT_THAT(error_of([]() -> Task<> { throw Failure(77, "my own"); }),
              testing::Pair(77, "my own"));
  EXPECT_THAT(error_of([]() -> Task<> { co_await read(HostPtr<int>()); }),
              is_escape("can't read at 0x0"));
  EXPECT_THAT(error_of([]() -> Task<> {
                const Task<> forgotten = throw_after(5);
                Signal never;
                co_await never;
              }),
              is_escape("nothing awaits: out of tea"));
  EXPECT_THAT(error_of([]() -> Task<> {
                const Task<> dropped = throw_after(5);
                co_await compute(10);
              }),
              is_escape("dropped without a co_await: out of tea"));
  EXPECT_THAT(error_of([]() -> Task<> {
                Task<> late = throw_after(5);
                co_await compute(10);
                try {
                  co_await late;
                } catch (const std::runtime_error&) {
                  throw Failure(1, "handled");
                }
              }),
              testing::Pair(1, "handled"));
}

TEST(Tasks, AWriteThatIsNeverAwaitedIsWarnedOf) {
  int number = 0;
  Script script(kTimed, [&]() -> Task<> {
    const Pending<> forgotten = write(host(&number), 1);
    co_return;
  });
  EXPECT_THAT(script.settle().reports.warnings,
              testing::ElementsAre(HasSubstr("without a co_await")));
}

TEST(Tasks, ATaskThatFaultedAndIsNeverAwaitedIsWarnedOf) {
  Script script(kTimed, []() -> Task<> {
    const Task<> dropped = []() -> Task<> {
      co_await compare_and_swap(HostPtr<int>::at(0x1001), 0, 1);
    }();
    co_return;
  });
  EXPECT_THAT(script.settle().reports.warnings,
              testing::ElementsAre(HasSubstr("bad address 0x1001")));
}

TEST(Tasks, WritesOnTheBusWhenTheAfuEndsCarryTheirOwnBytes) {
  const Pages pages(1);
  std::memset(pages.at(0) + 8192, 'r', 8192);
  Script script(kTimed, [&]() -> Task<> {
    std::vector<char> buffer(8192);
    co_await read(host(pages.at(0) + 8192), buffer);
    const Pending<> unfinished = write(host(pages.at(0)), std::vector<char>(4096, 'w'));
    co_await compute(40);
    detail::Engine::current().stop(0, 0, {});
    co_await compute(1);
  });
  script.settle();
  EXPECT_EQ(std::string_view(pages.at(0), 4096), std::string(4096, 'w'));
}

TEST(Tasks, ASecondAwaiterIsRefusedWhileTheFirstWaits) {
  Script(kTimed, []() -> Task<> {
    const auto await = [](auto& work) -> Task<> { co_await work; };
    std::vector<Pending<>> pendings(1);
    pendings[0] = compute(10);
    std::array<Task<>, 4> awaiters;
    awaiters[0] = await(pendings[0]);
    pendings.resize(100);
    awaiters[1] = await(awaiters[0]);
    EXPECT_FALSE(pendings[0].done() || awaiters[0].done());
    awaiters[2] = await(pendings[0]);
    awaiters[3] = await(awaiters[0]);
    int refused = 0;
    for (const std::size_t i : {2U, 3U, 1U, 0U}) {
      try {
        co_await awaiters[i];
      } catch (const std::logic_error&) {
        ++refused;
      }
    }
    EXPECT_EQ(refused, 2);
    EXPECT_TRUE(pendings[0].done());
  }).expect_clean_end();
}

// With no variable of its own, g++ 12.2 lays this one's frame out wrongly.
Task<> spin_lock(HostPtr<int> lock, Signal& go) {
  co_await go;
  while (co_await compare_and_swap(lock, 0, 1) != 0) co_await descend(1);
  if (co_await read(lock) != 1) throw std::logic_error("not locked");
}

TEST(Tasks, AnAwaitInAConditionIsResumedAndCancelled) {
  caper::test::OwnLine<int> own;
  int& lock = own.value;
  Script(kTimed, [&]() -> Task<> {
    Signal go;
    Task<> first = spin_lock(&lock, go);
    const Task<> second = spin_lock(&lock, go);
    go.notify();
    co_await first;
    co_await compute(1000);
    EXPECT_FALSE(second.done());
  }).expect_clean_end();
  EXPECT_EQ(lock, 1);
}

TEST(Tasks, VariablesKeepTheirAlignment) {
  Script(kTimed, []() -> Task<> {
    const auto misalignment = []() -> Task<std::uint64_t> {
      struct alignas(128) Line {
        char byte;
      };
      const Line line{};
      co_await compute(1);
      const volatile std::uint64_t address = address_of(&line);
      co_return address % 128;
    };
    std::array<Task<std::uint64_t>, 8> tasks;
    for (auto& task : tasks) task = misalignment();
    for (auto& task : tasks) {
      const std::uint64_t offset = co_await task;
      EXPECT_EQ(offset, 0U);
    }
  }).expect_clean_end();
}

TEST(Registers, HalvesAndConstnessAreAsOnACard) {
  std::vector<std::uint64_t> seen;
  Script script(kTimed, [&]() -> Task<> {
    Mmio<Register<std::uint64_t>{0x8}> wide;
    Mmio<Register<const float>{0x14}> narrow(1.0F);
    using Overlapping = Mmio<Register<std::uint32_t>{0xC}>;
    EXPECT_THROW(Overlapping(), std::logic_error);
    for (;;) {
      const std::uint64_t value = co_await wide.written();
      seen.push_back(value);
    }
  });
  script.access({.data = 0x0102'0304'0506'0708, .offset = 0x8, .read = false});
  EXPECT_EQ(script.access({.offset = 0x8, .doubleword = false}), 0x0102'0304U);
  script.access({.data = 0xA, .offset = 0x8, .read = false, .doubleword = false});
  script.access({.data = 0xB, .offset = 0xC, .read = false, .doubleword = false});
  EXPECT_THAT(seen, testing::ElementsAre(0x0102'0304'0506'0708, 0xA'0000'000B));
  script.access({.data = ~0ULL, .offset = 0x10, .read = false});
  EXPECT_EQ(script.access({.offset = 0x10}), std::bit_cast<std::uint32_t>(1.0F));
}

}  // namespace
}  // namespace caper::afu::test

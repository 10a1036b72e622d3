#include <libcxl.h>
#include <malloc.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "examples/histogram.hpp"
#include "tests/host/api/support.hpp"

namespace caper::test {
namespace {

namespace fs = std::filesystem;

TEST(Card, RefusalsNameTheirCause) {
  const auto cause = [](const std::string& afu, const CardOptions& options) {
    const auto error = thrown_by<OpenError>([&] { Card(afu, options); });
    EXPECT_EQ(error.context(), afu);
    return error.cause();
  };
  EXPECT_THAT(cause("wlak", {}), HasSubstr("walk"));
  EXPECT_THAT(cause(__FILE__, {}), testing::AnyOf(HasSubstr("caper build"), HasSubstr("no AFU")));
  EXPECT_THAT(cause("walk", {.profile = "capi9"}), HasSubstr("opencapi"));
  EXPECT_THAT(cause("walk", {.settings = {"psl.credits=0"}}), HasSubstr("psl.credits"));
  EXPECT_THAT(cause("walk", {.settings = {"slot.protocols=capi2"}}), HasSubstr("capi2"));
}

TEST(HostPtr, BecomesAPointerAgainInTheProgram) {
  const std::array<Node, 2> nodes{};
  EXPECT_EQ(to_pointer((HostPtr(nodes.data()) + 1).field(&Node::value)), &nodes[1].value);
}

TEST(Statistics, AddAndSubtractFieldByField) {
  const Statistics few{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  const Statistics many{100, 200, 300, 400, 500, 600, 700, 800, 900, 1000, 1100, 1200};
  EXPECT_THAT(many + few,
              testing::FieldsAre(101, 202, 303, 404, 505, 606, 707, 808, 909, 1010, 1111, 1212));
  EXPECT_THAT(many - few,
              testing::FieldsAre(99, 198, 297, 396, 495, 594, 693, 792, 891, 990, 1089, 1188));
}

TEST(Card, HasItsDescriptorItsProfileAndOneContextAtATime) {
  const Card card(QUIRKS_AFU, {.profile = "opencapi", .settings = {"psl.clock_mhz=500"}});
  EXPECT_THAT(card.descriptor(), testing::FieldsAre(0x1234, 0x5678, 0x120000, 9, 3, 0));
  Context afu = card.attach();
  EXPECT_THROW(static_cast<void>(card.attach()), BusyError);
  afu.write(kAddend, -5);
  EXPECT_EQ(afu.read(kAddend), -5);
  EXPECT_THROW(afu.write(Register<std::uint64_t>{4}, 0), std::invalid_argument);
  Queue(afu).submit(QuirkJob{{Quirk::Add, 500'000'000}});
  afu.detach();
  EXPECT_THROW(static_cast<void>(afu.read(kAddend)), DetachedError);

  afu = card.attach();
  EXPECT_EQ(afu.read(kAddend), 0);
  EXPECT_EQ(afu.statistics().commands, 0U);
  Queue queue(afu);
  queue.submit(QuirkJob{{Quirk::Add, 500'000'000}}).get();
  afu.detach();
  EXPECT_NEAR(afu.statistics().seconds, 1, 1e-4);
}

TEST(Card, ACallThatRacesWithDetachNeverReachesTheNextContext) {
  const Card card(QUIRKS_AFU);
  for (int round = 0; round < 300; ++round) {
    Context old = card.attach();
    std::vector<std::jthread> writers;
    std::atomic<int> writes = 0;
    for (int i = 0; i < 3; ++i) {
      writers.emplace_back([&] {
        thrown_by<DetachedError>([&] {
          for (;; ++writes) old.write(kAddend, 1);
        });
      });
    }
    while (writes == 0) std::this_thread::yield();
    old.detach();
    const Context fresh = card.attach();
    writers.clear();
    ASSERT_EQ(fresh.read(kAddend), 0) << round;
  }
}

TEST(Card, EventsComeOrTimeOut) {
  const std::vector<std::uint8_t> bytes(20'000, 3);
  Histogram totals{};
  for (const CardOptions& options :
       {CardOptions{}, CardOptions{.speed = Speed::Fast}, CardOptions{.chaos_seed = 3}}) {
    Context afu = Card(HISTOGRAM_AFU, options).attach();
    EXPECT_EQ(afu.wait_event(1ms), std::nullopt);
    EXPECT_EQ(afu.wait_event(Cycles{~0ULL}), std::nullopt);
    EXPECT_THROW(afu.wait_interrupt(-1s), TimeoutError);
    afu.write(kBytes, bytes.data());
    afu.write(kTotals, &totals);
    afu.write(kLength, bytes.size());
    EXPECT_EQ(afu.wait_interrupt(std::chrono::hours::max()), 1U);

    afu.write(kBytes, HostPtr<const std::uint8_t>::at(0x1000));
    afu.write(kLength, 1);
    using Kind = Event::Kind;
    EXPECT_THAT(afu.wait_event(), testing::Optional(testing::FieldsAre(
                                      Kind::Fault, 0, 0, 0x1000, false, HasSubstr("no access"))));
    EXPECT_THAT(afu.wait_event(),
                testing::Optional(testing::FieldsAre(Kind::AfuError, 0, kExceptionError, 0x1000,
                                                     false, HasSubstr("can't read at 0x1000"))));
    EXPECT_THROW(afu.wait_event(), AfuError);
    EXPECT_EQ(afu.read(kRounds), 1U);
  }
  EXPECT_EQ(totals[3], 3 * bytes.size());
}

TEST(Card, SwapsAreAtomicAgainstTheHostAndACardThatComesLater) {
  constexpr std::uint64_t kEach = 2000;
  std::uint64_t counter = 0;
  std::uint64_t by_host = 0;
  const QuirkJob job{{Quirk::Increment, kEach, &counter}};
  Context timed = Card(QUIRKS_AFU).attach();
  Queue first(timed);
  const auto one = first.submit(job);
  Context fast = Card(QUIRKS_AFU, {.speed = Speed::Fast}).attach();
  Queue second(fast);
  const auto two = second.submit(job);
  for (; !one.ready() || !two.ready(); ++by_host) {
    ++std::atomic_ref(counter);
    std::this_thread::sleep_for(20us);
  }
  EXPECT_EQ(counter, 2 * kEach + by_host);
}

TEST(Card, LibcxlDrivesACppAfuBesideIt) {
  setenv("CAPER_AFU", "walk", 1);
  const Node node{nullptr, 9};
  caper_walk_job job = walk_of(&node);
  job.flags = CAPER_JOB_FLAG_INTERRUPT;
  TestBench bench("memcopy");
  std::string device = "/dev/cxl/afu0.0d";
  cxl_afu_h* afu = cxl_afu_open_dev(device.data());
  cxl_event event{};
  ASSERT_EQ(cxl_afu_attach(afu, address_of(&job)), 0);
  ASSERT_EQ(cxl_read_event(afu, &event), 0);
  std::uint64_t sum = 0;
  bench.run(copy_job(&sum, &job.sum, sizeof sum), kAmple);
  EXPECT_EQ(sum, 9U);
  cxl_afu_free(afu);
}

TEST(Card, AModuleThatIsRebuiltIsLoadedAgain) {
  const fs::path module = testing::TempDir() + "rebuilt" + std::to_string(getpid()) + ".afu";
  for (const auto& [source, device] :
       {std::pair(QUIRKS_AFU, 0x5678), std::pair(HISTOGRAM_AFU, 0x0100)}) {
    fs::copy_file(source, module);
    EXPECT_EQ(Card(module).descriptor().device, device);
    fs::remove(module);
  }
}

#ifndef __SANITIZE_THREAD__
TEST(Card, AForkedChildOpensItsOwn) {
  const Node node{nullptr, 9};
  std::optional<TestBench> bench(std::in_place, "walk");
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    thrown_by<DetachedError>([&] { bench->run(walk_of(&node), kAmple); });
    bench.reset();
    _exit(static_cast<int>(TestBench("walk").run(walk_of(&node), kAmple).sum));
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, W_EXITCODE(9, 0));
  EXPECT_EQ(bench->run(walk_of(&node), kAmple).sum, 9U);
}
#endif

TEST(Card, TenThousandAttachesLeakNothing) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  // A sanitizer's threads are slow to start, and it has its own heap. ASan looks for leaks itself.
  constexpr bool kSanitized = true;
#else
  constexpr bool kSanitized = false;
#endif
  const Node cycle{&cycle, 1};
  const Node single{nullptr, 5};
  const std::vector<Twin> twins = twins_of("walk");
  const auto rounds = [&](std::size_t count) {
    for (std::size_t round = 0; round < count; ++round) {
      const Twin& twin = twins[round % 10 == 0 ? 0 : 1 + round % 2];
      Context afu = Card(twin.afu, twin.options).attach();
      Queue queue(afu, {.depth = 2});
      ASSERT_EQ(queue.submit(walk_of(&single)).get().sum, 5U);
      queue.submit(walk_of(&cycle));
    }
  };
  const auto entries = [](const char* directory) {
    return std::distance(fs::directory_iterator(directory), {});
  };
  const auto mapped_pages = [] {
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages;
  };
  rounds(30);
  const auto threads = entries("/proc/self/task");
  const auto descriptors = entries("/proc/self/fd");
  const long pages = mapped_pages();
  const std::size_t heap = mallinfo2().uordblks;
  rounds(kSanitized ? 100 : 10'000);
  // A thread that has been joined may still be listed for a moment.
  EXPECT_LE(entries("/proc/self/task"), threads + 1);
  EXPECT_EQ(entries("/proc/self/fd"), descriptors);
  if (kSanitized) return;
  // Less than the smallest block in each round, and than a page in every tenth.
  EXPECT_LT(mallinfo2().uordblks, heap + 10'000 * 2);
  EXPECT_LT(mapped_pages(), pages + 1000);
}

}  // namespace
}  // namespace caper::test

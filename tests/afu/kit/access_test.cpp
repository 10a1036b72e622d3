#include <random>

#include "tests/afu/kit/script.hpp"
#include "tests/support/soak.hpp"

namespace caper::afu::test {
namespace {

struct OwnNode {
  std::int16_t key;
  OwnNode* next;
  std::atomic<std::uint32_t> visits;
  const char* names[2];
};

struct SharedNode {
  HostPtr<SharedNode> next;
  double weight;
};

template <typename T>
concept Followable = requires(T pointer) { *pointer; } || requires(T pointer) { pointer[0]; } ||
                     std::is_convertible_v<T, const void*>;

static_assert(Followable<int*> && !Followable<HostPtr<int>>);
static_assert(!std::is_convertible_v<HostPtr<const int>, HostPtr<int>>);
static_assert(!std::is_assignable_v<decltype(Record<OwnNode>()[&OwnNode::next]), std::nullptr_t>);
static_assert(std::is_same_v<Local<const SharedNode>, SharedNode>);
static_assert(std::is_same_v<Local<OwnNode>, Record<OwnNode>>);
static_assert(std::is_same_v<Local<const char* const[2]>, std::array<HostPtr<const char>, 2>>);
static_assert(JobLayout<Job<std::array<char, 56>, std::array<char, 48>>> && JobLayout<Job<char>>);

TEST(Access, TypedValuesComeWithTheirPointersMadeSafe) {
  for (const psl::Parameters& way : every_way()) {
    OwnNode last{-7, nullptr, 5, {"a", "b"}};
    OwnNode first{1, &last, 0, {}};
    Script(way, [&]() -> Task<> {
      const HostPtr<OwnNode> next = co_await read(host(&first).field(&OwnNode::next));
      Record<OwnNode> node = co_await read(next);
      EXPECT_EQ(node[&OwnNode::key], -7);
      EXPECT_EQ(node[&OwnNode::visits], 5U);
      const char letter = co_await read(node[&OwnNode::names][1]);
      EXPECT_EQ(letter, 'b');
      const auto names = next.field(&OwnNode::names);
      auto second = names;
      EXPECT_EQ(++second, host(&last.names[1]));
      EXPECT_EQ(names - second, -1);
      node.set(&OwnNode::next, &first);
      co_await write(next, node);
      co_await write(next.field(&OwnNode::visits), 6);
    }).expect_clean_end();
    EXPECT_EQ(last.next, &first);
    EXPECT_EQ(last.visits, 6U);
  }
}

struct Shape {
  std::size_t start;
  Rows rows;
  std::vector<char> buffer;

  Shape(std::mt19937& random, bool rows_may_overlap) {
    rows.length = 1 + random() % (random() % 4 == 0 ? 700 : 40);
    const std::size_t pitch =
        (rows_may_overlap ? 0 : rows.length) + random() % (random() % 2 ? 300 : 3);
    rows.pitch_bytes = static_cast<std::int64_t>(random() % 4 == 0 ? 0 - pitch : pitch);
    start = Pages::kSize / 2 + random() % 4096;
    buffer.resize(rows.length * (random() % 12));
    std::ranges::generate(buffer, std::ref(random));
  }

  [[nodiscard]] std::size_t offset_of(std::size_t i) const {
    return start + i / rows.length * static_cast<std::size_t>(rows.pitch_bytes) + i % rows.length;
  }
};

TEST(Access, RandomRangesInFlightTogetherMoveTheirBytesAndNoOthers) {
  using enum TranslationOrdering;
  constexpr std::size_t kRanges = 6;
  for (unsigned seed = 0; seed < caper::test::soak_or(3000, 90) && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    const Pages pages(kRanges);
    for (std::size_t i = 0; i < kRanges * Pages::kSize; i += 3)
      pages.at(0)[i] = static_cast<char>(i % 251);
    std::string expected(pages.at(0), pages.at(kRanges));
    std::vector<Shape> shapes;
    for (std::size_t i = 0; i < kRanges; ++i) shapes.emplace_back(random, i % 2 == 0);

    const psl::Parameters way = std::array{kTimed, kFast, chaos(seed)}[seed % 3];
    Script(
        way,
        [&]() -> Task<> {
          std::vector<Pending<>> in_flight;
          for (std::size_t i = 0; i < kRanges; ++i) {
            const auto at = host(pages.at(i) + shapes[i].start);
            in_flight.push_back(i % 2 == 0 ? read(at, shapes[i].buffer, shapes[i].rows)
                                           : write(at, shapes[i].buffer, shapes[i].rows));
          }
          for (Pending<>& access : in_flight) co_await access;
        },
        seed % 2 == 0 ? memory::guarded_memory() : memory::system_call_memory(),
        std::array{Page, Strict, Abort, Pref, Spec}[seed % 5])
        .expect_clean_end();

    for (std::size_t i = 0; i < kRanges; ++i) {
      for (std::size_t at = 0; at < shapes[i].buffer.size(); ++at) {
        char& byte = expected[i * Pages::kSize + shapes[i].offset_of(at)];
        if (i % 2 != 0) byte = shapes[i].buffer[at];
        ASSERT_EQ(byte, shapes[i].buffer[at]);
      }
    }
    EXPECT_TRUE(expected == std::string_view(pages.at(0), pages.at(kRanges)));
  }
}

TEST(Access, ABadAddressIsTheSameAtEverySpeedAndTheAfuGoesOn) {
  for (const psl::Parameters& way : every_way()) {
    const Pages pages(3);
    pages.protect(1, PROT_READ);
    pages.protect(2, PROT_NONE);
    std::vector<std::pair<std::uint64_t, bool>> caught;
    Script script(way, [&]() -> Task<> {
      std::vector<char> buffer(3000, 'x');
      for (const bool store : {true, false}) {
        const auto at = host(pages.at(store ? 1 : 2) - 1001);
        try {
          Pending<> access = store ? write(at, buffer) : read(at, buffer);
          co_await access;
        } catch (const BadAddress& bad) {
          caught.emplace_back(bad.address(), bad.store());
        }
      }
      co_await write(host(pages.at(0)), 'y');
    });
    script.expect_clean_end();
    EXPECT_THAT(caught, testing::ElementsAre(std::pair(address_of(pages.at(1)), true),
                                             std::pair(address_of(pages.at(2)), false)));
    EXPECT_EQ(script.reports.faults.size(), 2U);
    EXPECT_EQ(std::string_view(pages.at(1) - 1001, 1001), std::string(1001, 'x'));
    EXPECT_EQ(*pages.at(0), 'y');
  }
}

TEST(Access, WrongArgumentsThrowAtOnce) {
  Script(kTimed, []() -> Task<> {
    std::array<std::uint32_t, 6> buffer{};
    const auto at = HostPtr<std::uint32_t>::at(0x1002);
    EXPECT_THROW(static_cast<void>(read(at, buffer, {4, 16})), std::invalid_argument);
    EXPECT_THROW(static_cast<void>(read(at, buffer, {0, 16})), std::invalid_argument);
    EXPECT_THROW(static_cast<void>(write(at, buffer, {2, -7})), std::invalid_argument);
    EXPECT_THROW(static_cast<void>(compare_and_swap(at, 0, 1)), BadAddress);
    EXPECT_THROW(static_cast<void>(compute(~0ULL)), std::out_of_range);
    co_await read(at, std::span(buffer).first(0));
  }).expect_clean_end();
  EXPECT_THROW(static_cast<void>(compute(1)), std::logic_error);
}

TEST(Access, ManyTasksAddAtomically) {
  for (const psl::Parameters& way : every_way()) {
    struct alignas(16) Pair {
      std::uint64_t count, twice;
    };
    caper::test::OwnLine<std::array<Pair, 2>> own;
    auto& pairs = own.value;
    const auto add = [](HostPtr<Pair> at) -> Task<> {
      Pair guess{};
      for (int done = 0; done < 5;) {
        const Pair next{guess.count + 1, guess.twice + 2};
        const Pair found = co_await compare_and_swap(at, guess, next);
        done += found.count == guess.count;
        guess = found;
      }
    };
    Script(way, [&]() -> Task<> {
      std::array<Task<>, 8> tasks;
      for (std::size_t i = 0; i < tasks.size(); ++i) tasks[i] = add(&pairs[i % 2]);
      for (Task<>& task : tasks) co_await task;
    }).expect_clean_end();
    EXPECT_THAT(pairs, testing::Each(testing::FieldsAre(20, 40)));
  }
}

TEST(Access, APrefetchedLineHitsAndABadPrefetchIsSilent) {
  for (const psl::Parameters& way : {kTimed, kFast}) {
    const Pages pages(1);
    Script script(way, [&]() -> Task<> {
      co_await prefetch(HostPtr<char>::at(0x1000), 1 << 30);
      prefetch(host(pages.at(0)), 256);
      co_await compute(2000);
      const std::uint64_t before = cycle();
      co_await read(host(pages.at(0) + 130));
      EXPECT_EQ(cycle() - before, way.hit_cycles + 1);
    });
    script.expect_clean_end();
    EXPECT_EQ(script.statistics.hits, 1U);
    EXPECT_THAT(script.reports.faults, IsEmpty());
  }
}

TEST(Access, ComputeOverlapsAndTimeLeaps) {
  for (const psl::Parameters& way : {kTimed, kFast}) {
    const int number = 0;
    Script script(way, [&]() -> Task<> {
      co_await read(host(&number));
      for (const std::uint64_t cycles : {0ULL, 100ULL, 1000ULL, 1ULL << 50, 0ULL}) {
        const std::uint64_t before = cycle();
        Pending<int> load = read(host(&number));
        co_await compute(cycles);
        co_await load;
        EXPECT_EQ(cycle() - before, std::max(cycles, 1 + way.cycles(way.read_ns)));
      }
      co_await interrupt();
    });
    EXPECT_THAT(script.expect_clean_end().reports.interrupts, testing::ElementsAre(1));
  }
}

TEST(Access, OverlappingComputesAreCountedOnce) {
  Script script(kTimed, []() -> Task<> {
    const int number = 0;
    Pending<> longer = compute(300);
    co_await compute(100);
    co_await longer;
    co_await read(host(&number));
    const Pending<> cancelled = compute(1'000'000);
    co_await compute(50);
  });
  const psl::Statistics& counts = script.expect_clean_end().statistics;
  EXPECT_EQ(counts.compute_cycles, 350U);
  EXPECT_EQ(counts.total_compute_cycles, 500U);
}

TEST(Access, InterruptsTakeTurns) {
  Script script(chaos(0), []() -> Task<> {
    std::array<Pending<>, 3> raised{interrupt(), interrupt(), interrupt()};
    for (Pending<>& one : raised) co_await one;
  });
  EXPECT_THAT(script.settle().reports.interrupts, testing::ElementsAre(1, 1, 1));
}

/// Of a gather from more pages than the ERAT holds.
psl::Statistics gather(psl::Parameters way, TranslationOrdering ordering, std::size_t row_bytes) {
  static const std::vector<char> table(4 << 20);
  way.page_kib = 16;
  way.erat_entries = 16;
  std::mt19937 random(1);
  const auto lane = [&]() -> Task<> {
    std::vector<char> row(row_bytes);
    for (int i = 0; i < 100; ++i) {
      co_await read(host(&table[random() % (table.size() / row_bytes) * row_bytes]), row);
    }
  };
  return Script(
             way,
             [&]() -> Task<> {
               std::vector<Task<>> lanes;
               while (lanes.size() < 64) lanes.push_back(lane());
               for (Task<>& task : lanes) co_await task;
             },
             memory::guarded_memory(), ordering)
      .expect_clean_end()
      .statistics;
}

TEST(Ordering, AGatherGainsByTheDefaultModeAtBothSpeeds) {
  psl::Parameters way{.read_machines = 255, .read_ns = 387, .read_gb_per_s = 12, .walk_ns = 150};
  std::vector<double> cycles;
  for (const bool fast : {false, true}) {
    way.fast = fast;
    cycles.push_back(static_cast<double>(gather(way, Afu::kTranslationOrdering, 8).cycles));
    const psl::Statistics strict = gather(way, TranslationOrdering::Strict, 8);
    EXPECT_GT(static_cast<double>(strict.cycles), 3 * cycles.back());
    EXPECT_EQ(strict.strict_commands, strict.commands);
  }
  EXPECT_NEAR(cycles[1] / cycles[0], 1, 0.15);
}

TEST(FastSpeed, StaysNearTimedWhenTheWalkerOrTheMachinesAreTheLimit) {
  for (psl::Parameters way : {psl::Parameters{.tlb_entries = 128}, {.read_ns = 4000}}) {
    for (const std::size_t row_bytes : {8U, 1024U}) {
      const auto timed =
          static_cast<double>(gather(way, TranslationOrdering::Page, row_bytes).cycles);
      way.fast = true;
      const auto fast =
          static_cast<double>(gather(way, TranslationOrdering::Page, row_bytes).cycles);
      way.fast = false;
      EXPECT_NEAR(fast / timed, 1, 0.15) << row_bytes << " bytes, " << way.read_ns << " ns";
    }
  }
}

struct Pattern {
  const char* name;
  bool store;
  std::size_t row_bytes, pitch, rows, at_once;
};

TEST(FastSpeed, TimesAndCountsStayNearTheTimedOnes) {
  const Pages pages(64);
  for (const Pattern& pattern :
       {Pattern{"a stream of loads", false, 65536, 65536, 1, 1},
        Pattern{"a stream of stores", true, 65536, 65536, 1, 2},
        Pattern{"tiles", false, 256, 4000, 32, 2}, Pattern{"stored tiles", true, 256, 4096, 32, 1},
        Pattern{"ragged stored tiles", true, 100, 1000, 32, 2},
        Pattern{"a column", false, 8, 24, 500, 1}, Pattern{"a stored column", true, 8, 32, 300, 1},
        Pattern{"scattered words", false, 8, 1000, 1, 40},
        Pattern{"neighbouring words", false, 8, 8, 1, 40}}) {
    for (const unsigned credits : {64U, 7U}) {
      const auto counts = [&](bool fast) {
        const auto lane = [&](std::size_t number) -> Task<> {
          std::vector<char> buffer(pattern.row_bytes * pattern.rows);
          const Rows rows{pattern.row_bytes, static_cast<std::int64_t>(pattern.pitch)};
          for (std::size_t round = 0; round < 4; ++round) {
            const auto at = host(pages.at(0) +
                                 (round * pattern.at_once + number) * pattern.pitch * pattern.rows);
            Pending<> access = pattern.store ? write(at, buffer, rows) : read(at, buffer, rows);
            co_await access;
          }
        };
        return Script(
                   {.credits = credits, .fast = fast},
                   [&]() -> Task<> {
                     std::vector<Task<>> lanes;
                     while (lanes.size() < pattern.at_once) lanes.push_back(lane(lanes.size()));
                     for (Task<>& task : lanes) co_await task;
                   },
                   memory::guarded_memory())
            .expect_clean_end()
            .statistics;
      };
      const psl::Statistics timed = counts(false);
      const psl::Statistics fast = counts(true);
      SCOPED_TRACE(testing::Message() << pattern.name << ", " << credits << " credits");
      EXPECT_NEAR(static_cast<double>(fast.cycles) / static_cast<double>(timed.cycles), 1, 0.15);
      for (const auto count :
           {&psl::Statistics::commands, &psl::Statistics::bytes_read,
            &psl::Statistics::bytes_written, &psl::Statistics::misses, &psl::Statistics::tlb_misses,
            &psl::Statistics::lines_to_card, &psl::Statistics::lines_to_host}) {
        EXPECT_EQ(fast.*count, timed.*count);
      }
    }
  }
}

TEST(FastSpeed, ALongRangeAtABadAddressCostsNoMoreThanTimed) {
  const auto cycles = [](const psl::Parameters& way) {
    return Script(way,
                  []() -> Task<> {
                    std::vector<char> buffer(1 << 20);
                    co_await read(HostPtr<char>::at(0x1000), buffer);
                  })
        .settle()
        .statistics.cycles;
  };
  EXPECT_EQ(cycles(kFast), cycles(kTimed));
}

TEST(FastSpeed, APollIsMarkedAsHostDependent) {
  const Pages pages(1);
  char& flag = *pages.at(0);
  Script script(kFast, [&]() -> Task<> {
    for (char seen = 0; seen == 0;) seen = co_await read(host(&flag));
  });
  script.psl.run(10'000);
  EXPECT_GT(script.psl.polls().rereads(), 0U);
  flag = 1;
  EXPECT_EQ(script.expect_clean_end().statistics.host_dependent_bursts, 1U);
}

}  // namespace
}  // namespace caper::afu::test

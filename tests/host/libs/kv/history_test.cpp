// Threads put, erase and grow the table while lookups are in flight.
#include "tests/host/libs/kv/history.hpp"

#include <malloc.h>

#include <thread>

#include "tests/host/libs/kv/support.hpp"
#include "tests/support/soak.hpp"

namespace caper::test {
namespace {

TEST(History, FindsEachKindOfFault) {
  const auto fault_of = [](std::vector<History::Read> reads) {
    return History{{{0, 0, true}, {10, 20, false}, {30, 40, false}, {50, 60, true}},
                   std::move(reads)}
        .fault();
  };
  EXPECT_EQ(fault_of({{1, 11, {}}, {2, 12, 1}, {21, 70, 1}, {31, 32, 2}, {41, 51, {}}}), "");
  EXPECT_THAT(fault_of({{41, 42, 1}}), HasSubstr("replaced"));
  EXPECT_THAT(fault_of({{31, 32, 2}, {33, 34, 1}}), HasSubstr("replaced"));
  EXPECT_THAT(fault_of({{21, 22, 2}}), HasSubstr("future"));
  EXPECT_THAT(fault_of({{21, 45, {}}}), HasSubstr("missed"));
}

class ConcurrentRun {
 public:
  explicit ConcurrentRun(const kv::Options& options) : store_(options) {}

  void run(unsigned batches) {
    {
      std::vector<std::jthread> writers;
      for (std::size_t first = 0; first < kWriters; ++first)
        writers.emplace_back([this, first](const std::stop_token& stop) { write(first, stop); });
      writers.emplace_back([this](const std::stop_token& stop) { grow(stop); });
      const std::jthread other_reader([&] { read(1, batches); });
      read(2, batches);
    }
    std::size_t overlapping = 0;
    for (History& history : histories_) {
      EXPECT_EQ(history.fault(), "");
      for (const History::Read& read : history.reads) {
        const auto next =
            std::ranges::lower_bound(history.writes, read.called, {}, &History::Write::called);
        overlapping += next != history.writes.end() && next->called < read.returned;
      }
    }
    EXPECT_GT(overlapping, 0U);
    EXPECT_GT(store_.statistics().buckets, 64U);
  }

 private:
  static constexpr std::size_t kWriters = 2;
  static constexpr std::size_t kKeys = 24;
  static constexpr std::size_t kLongestValue = 1500;

  static std::string key_of(std::size_t key) { return std::string(key * 7, 'k'); }

  /// Every byte depends on both.
  static std::string value_of(std::size_t key, std::uint64_t version) {
    const std::uint64_t mixed = (version * kKeys + key) * 0x9E37'79B9'7F4A'7C15;
    const std::size_t size =
        sizeof version + (mixed >> 20) % (version % 4 == 0 ? kLongestValue - 8 : 60);
    std::string value(size, static_cast<char>(mixed >> 56));
    std::memcpy(value.data(), &version, sizeof version);
    return value;
  }

  void write(std::size_t first, const std::stop_token& stop) {
    for (Random random(first); !stop.stop_requested(); std::this_thread::yield()) {
      const std::size_t key = first + random() % (kKeys / kWriters) * kWriters;
      std::vector<History::Write>& writes = histories_[key].writes;
      const bool erases = random() % 8 == 0;
      const History::Tick called = ++clock_;
      erases ? static_cast<void>(store_.erase(key_of(key)))
             : store_.put(key_of(key), value_of(key, writes.size()));
      writes.push_back({called, ++clock_, erases});
      ++writes_;
    }
  }

  /// At the readers' pace, so that the table is always in the middle of growing.
  void grow(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (added_ < kKeys * batches_begun_) store_.put(std::to_string(added_++), "");
      std::this_thread::yield();
    }
  }

  void read(std::uint64_t seed, unsigned batches) {
    Random random(seed);
    std::vector<std::array<char, kLongestValue>> buffers(48);
    std::vector<std::string> keys(buffers.size());
    std::vector<kv::Lookup> lookups(buffers.size());
    // On a busy machine, the writers may be slow to start.
    for (unsigned batch = 0; batch < batches || writes_ < 500 || added_ < 200; ++batch) {
      for (std::size_t i = 0; i < keys.size(); ++i) {
        keys[i] = key_of(random() % kKeys);
        lookups[i] = kv::Lookup(keys[i], buffers[i]);
      }
      ++batches_begun_;
      const History::Tick called = ++clock_;
      store_.look_up(lookups);
      const History::Tick returned = ++clock_;
      const std::lock_guard lock(recording_);
      for (const kv::Lookup& lookup : lookups) {
        const std::size_t key = lookup.key().size() / 7;
        std::optional<std::size_t> version;
        if (const std::string_view value = lookup.value().value_or(""); lookup.found()) {
          value.copy(reinterpret_cast<char*>(&version.emplace()), sizeof(std::size_t));
          ASSERT_TRUE(value == value_of(key, *version)) << "a value is torn, or was freed";
        }
        histories_[key].reads.push_back({called, returned, version});
      }
    }
  }

  kv::Store store_;
  std::atomic<History::Tick> clock_ = 0;
  std::atomic<std::size_t> batches_begun_ = 0;
  std::atomic<std::size_t> writes_ = 0;
  std::atomic<std::size_t> added_ = 0;
  std::mutex recording_;
  std::array<History, kKeys> histories_;
};

class Histories : public testing::TestWithParam<bool> {
 protected:
  // What is freed is overwritten, so that an AFU that reads it can't go unnoticed.
  Histories() { mallopt(M_PERTURB, 0xA5); }
  ~Histories() override { mallopt(M_PERTURB, 0); }

  static void run_concurrently(const std::string& afu, const CardOptions& card, unsigned batches) {
    const ScratchFile file;
    ConcurrentRun(
        {.afu = afu, .card = card, .file = GetParam() ? file.path() : "", .cache_bytes = 6400})
        .run(batches);
  }
};

TEST_P(Histories, AreLinearisable) {
  for (const Twin& twin : twins_of("kv"))
    run_concurrently(twin.afu, twin.options, soak_or(3000, 60));
}

TEST_P(Histories, AreLinearisableUnderChaos) {
  for (std::uint64_t seed = 0; seed < soak_or(50, 1); ++seed) {
    for (const std::string& afu : {rtl("kv"), std::string("kv")})
      run_concurrently(afu, {.chaos_seed = seed}, 20);
  }
}

INSTANTIATE_TEST_SUITE_P(Kv, Histories, testing::Bool(),
                         [](const auto& test) { return test.param ? "OnFlash" : "InMemory"; });

}  // namespace
}  // namespace caper::test

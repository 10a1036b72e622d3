// The twins, on tables that are made by hand.
#include "tests/host/libs/kv/support.hpp"
#include "tests/support/soak.hpp"
#include "tools/benchmarks/kv/hand_table.hpp"

namespace caper::test {
namespace {

using bench::KvTable;

/// Every kind of lookup, at any alignment, past nodes that differ in one thing only.
std::span<caper_kv_lookup> fill_at_random(KvTable& table, Random& random, std::size_t count) {
  const auto lookups = table.take_lookups(count, 32 * (random() % 4));
  // Most keys share a line with the one before, or none does.
  const std::size_t widest_gap = random() % 2 == 0 ? 20 : 400;
  char* next_key = table.take(count * 1024);
  for (caper_kv_lookup& lookup : lookups) {
    const std::string key =
        random_bytes(random, random() % 8 == 0 ? 120 + random() % 20 : random_size(random, 9));
    const std::string value =
        random_bytes(random, random() % 8 == 0 ? 560 + random() % 90 : random_size(random, 11));
    const std::uint64_t hash = KvTable::hash_of(key);
    if (random() % 4 != 0) {
      caper_kv_node& node = table.add(hash, key, value);
      if (random() % 4 == 0)
        node.value = random() % 3 == 0 ? nullptr : table.keep(value, 128, random() % 128);
    }
    if (random() % 4 == 0) table.add(hash, key + '\0', "longer");
    if (std::string other = key; !key.empty() && random() % 2 == 0) {
      other[random() % 2 == 0 ? key.size() - 1 : random() % key.size()] ^= 1;
      table.add(hash, other, "collides");
    }
    char* const key_place = next_key + random() % widest_gap;
    next_key = key_place + key.copy(key_place, key.size());
    const std::size_t capacity = std::max<std::size_t>(value.size() + random() % 4, 1) - 1;
    lookup = {key_place,
              table.keep(std::string(capacity, '-'), 128, random() % 128),
              static_cast<std::uint32_t>(key.size()),
              static_cast<std::uint32_t>(capacity),
              77,
              77};
  }
  return lookups;
}

void expect_like_plain_code(const std::string& afu, const CardOptions& options, std::uint64_t seed,
                            std::size_t count) {
  Random random(seed);
  KvTable table(1 + seed % 8, 16384 + count * 8192, seed % 2);
  const auto lookups = fill_at_random(table, random, count);
  const std::span<char> memory = table.bytes();
  const std::vector before(memory.begin(), memory.end());
  std::uint64_t found = 0;
  for (caper_kv_lookup& lookup : lookups) {
    table.look_up(lookup);
    found += lookup.outcome != CAPER_KV_MISSING;
  }
  const std::vector wanted(memory.begin(), memory.end());
  std::ranges::copy(before, memory.begin());

  EXPECT_EQ(TestBench(afu, options).run(table.job(lookups), kAmple).found, found);
  EXPECT_TRUE(std::ranges::equal(memory, wanted)) << afu << ", seed " << seed;
}

TEST(KvTwins, LeaveMemoryAsPlainCodeDoes) {
  for (const Twin& twin : twins_of("kv")) {
    std::uint64_t seed = 0;
    for (const std::size_t count : {0U, 1U, 31U, 33U, 253U, 256U, 257U, 600U, 601U, 602U})
      expect_like_plain_code(twin.afu, twin.options, seed++, count);
  }
}

TEST(KvTwins, DoSoUnderChaos) {
  for (std::uint64_t seed = 0; seed < soak_or(1000, 12); ++seed) {
    for (const std::string& afu : {rtl("kv"), std::string("kv")})
      expect_like_plain_code(afu, {.chaos_seed = seed}, seed, seed % 6 == 5 ? 270 : 40);
  }
}

TEST(KvTwins, MatchTheLongestKey) {
  Random random(3);
  std::string key = random_bytes(random, kv::kMaxKeyBytes);
  const std::string value = random_bytes(random, 100'000);
  for (const Twin& twin : twins_of("kv")) {
    kv::Store store({.afu = twin.afu, .card = twin.options});
    store.put(key, value);
    EXPECT_TRUE(store.get(key) == value);
  }
}

TEST(KvTwins, FailOnlyTheJobThatIsWrong) {
  const Pages unreadable(1);
  unreadable.protect(0, PROT_NONE);
  for (const Twin& twin : twins_of("kv")) {
    KvTable table(4, 16384);
    caper_kv_node& node = table.add(KvTable::hash_of("key"), "key", "value");
    const auto lookups = table.take_lookups(40);
    for (caper_kv_lookup& lookup : lookups) lookup = {"key", table.take(8), 3, 8, 0, 0};
    Context afu = Card(twin.afu, twin.options).attach();
    Queue queue(afu);
    const caper_kv_job good = table.job(lookups);
    std::array<caper_kv_job, 5> wrong{good, good, good, good, good};
    wrong[0].lookups = reinterpret_cast<caper_kv_lookup*>(address_of(good.lookups) + 16);
    wrong[1].buckets = reinterpret_cast<caper_kv_node**>(address_of(good.buckets) + 4);
    wrong[2].bucket_bits = 0;
    wrong[3].bucket_bits = CAPER_KV_MOST_BUCKET_BITS + 1;
    wrong[4].link = 2;
    for (const caper_kv_job& job : wrong)
      EXPECT_EQ(queue.submit(job).wait().status, CAPER_JOB_INVALID);

    const void* value = std::exchange(node.value, unreadable.at(0));
    EXPECT_EQ(queue.submit(good).wait().fault_address, address_of(unreadable.at(0)));
    node.value = value;
    EXPECT_EQ(queue.submit(good).get().nodes_visited, 40U);
    EXPECT_STREQ(static_cast<char*>(lookups.back().buffer), "value");
  }
}

TEST(KvTwins, HaveMoreThanSixteenLookupsInFlight) {
  // With memory this far away, the time is that of the trips which don't overlap.
  const CardOptions distant{.settings = {"link.read_ns=20000"}};
  bench::EvenChains chains(10, 4, 32);
  for (const std::string& afu : {rtl("kv"), std::string("kv")})
    EXPECT_LT(chains.seconds_on(afu, distant, 32, 1),
              32.0 / 17 * chains.seconds_on(afu, distant, 1, 1));
}

TEST(KvTwins, AgreeOnTheTime) {
  for (const unsigned length : {1U, 4U}) {
    bench::EvenChains chains(10, length, 512);
    for (const char* profile : {"capi1", "on-chip"}) {
      for (const std::size_t batch : {1U, 16U, 512U}) {
        const double wanted = chains.seconds_on(rtl("kv"), {.profile = profile}, batch, 1);
        for (const Speed speed : {Speed::Timed, Speed::Fast}) {
          EXPECT_NEAR(
              chains.seconds_on("kv", {.speed = speed, .profile = profile}, batch, 1) / wanted, 1,
              0.15)
              << profile << ", chains of " << length << ", batch of " << batch;
        }
      }
    }
  }
}

}  // namespace
}  // namespace caper::test

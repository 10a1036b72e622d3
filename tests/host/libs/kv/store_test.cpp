#include <set>

#include "afu/kv/isa/sip_hash.hpp"
#include "tests/host/libs/kv/support.hpp"
#include "tests/support/eventually.hpp"

namespace caper::test {
namespace {

using kv::Lookup;
using kv::Store;

void expect_like_a_map(const kv::Options& options, unsigned writes) {
  Store store(options);
  Random random(1);
  Model model;
  for (unsigned i = 0; i < writes; ++i) {
    RandomWrite write(random, 300, 11);
    store.write(write.changes);
    std::vector<std::string_view> keys;
    for (const kv::Change& change : write.changes) {
      const bool existed =
          change.kind != kv::Change::Kind::Clear && model.contains(std::string(change.key));
      ASSERT_EQ(change.existed, existed) << i;
      apply_to(model, {&change, 1});
      keys.push_back(change.key);
    }
    for (const std::string_view* key = keys.data(); const auto& value : store.get_all(keys)) {
      const auto wanted = model.find(std::string(*key++));
      ASSERT_EQ(value, wanted == model.end() ? std::nullopt : std::optional(wanted->second)) << i;
    }
    ASSERT_EQ(store.count(), model.size());
  }
  EXPECT_EQ(contents_of(store), model);
}

TEST(Store, ActsLikeAMap) {
  for (const Twin& twin : twins_of("kv"))
    expect_like_a_map({.afu = twin.afu, .card = twin.options}, 300);
}

TEST(Store, ActsLikeAMapOnFlash) {
  for (const Twin& twin : twins_of("kv")) {
    const ScratchFile file;
    expect_like_a_map(
        {.afu = twin.afu, .card = twin.options, .file = file.path(), .cache_bytes = 4096}, 100);
  }
}

TEST(Store, TakesEmptyAndLongestKeysAndValues) {
  Random random(2);
  const std::string key = random_bytes(random, kv::kMaxKeyBytes);
  const std::string value = random_bytes(random, kv::kMaxValueBytes);
  const ScratchFile file;
  for (const fs::path& path : {fs::path(), file.path()}) {
    Store store({.card = kFast, .file = path});
    store.put({}, {});
    store.put(key, value);
    EXPECT_EQ(store.get(""), "");
    EXPECT_TRUE(store.get(key) == value);
    EXPECT_FALSE(store.exists(key.substr(1)));
  }
  EXPECT_TRUE((contents_of(file.open()) == Model{{"", ""}, {key, value}}));
}

TEST(Store, RefusesWhatIsTooLongAndChangesNothing) {
  Store store;
  const std::string key(kv::kMaxKeyBytes + 1, 'k');
  const std::string value(kv::kMaxValueBytes + 1, 'v');
  EXPECT_STREQ(thrown_by<std::invalid_argument>([&] { store.put(key, "v"); }).what(),
               "a key may have up to 64 KiB (65536 bytes), not 65537");
  EXPECT_THROW(static_cast<void>(store.get(key)), std::invalid_argument);
  EXPECT_THROW(store.erase(key), std::invalid_argument);
  std::array changes{kv::Change::put("first", "fine"), kv::Change::put("second", value)};
  EXPECT_THAT(thrown_by<std::invalid_argument>([&] { store.write(changes); }).what(),
              HasSubstr("a value may have up to 64 MiB"));
  EXPECT_EQ(store.count(), 0U);
}

TEST(Store, DeliversIntoTheCallersBuffersOrGivesTheSize) {
  const ScratchFile file;
  for (const fs::path& path : {fs::path(), file.path()}) {
    Store store({.file = path, .cache_bytes = 0});
    store.put("short", "abc");
    store.put("long", "abcde");
    std::string room = "------------";
    const std::span<char> all(room);
    std::array lookups{Lookup("short", all.first(4)), Lookup("long", all.subspan(4, 4)),
                       Lookup("none", all.last(4))};
    store.look_up(lookups);
    EXPECT_EQ(room, "abc---------");
    EXPECT_EQ(lookups[0].value(), "abc");
    EXPECT_TRUE(lookups[1].found() && lookups[1].size() == 5 && !lookups[1].value());
    EXPECT_FALSE(lookups[2].found());
    EXPECT_EQ(store.statistics().found, 2U);
  }
}

TEST(Store, HasMoreLookupsInFlightThanItsQueueHolds) {
  std::vector<kv::PendingValue> pending;
  {
    Store store({.card = kFast});
    for (std::size_t i = 0; i < 600; ++i) store.put(std::to_string(i), std::string(i, 'v'));
    for (std::size_t i = 0; i <= 600; ++i) pending.push_back(store.get_async(std::to_string(i)));
  }
  EXPECT_TRUE(eventually([&] { return pending.back().ready(); }));
  for (std::size_t i = 0; i < 600; ++i) ASSERT_EQ(pending[i].get(), std::string(i, 'v'));
  EXPECT_EQ(pending.back().get(), std::nullopt);
}

TEST(Store, GrowsPastLookupsThatNobodyWaitsFor) {
  Store store;
  const kv::PendingValue forgotten = store.get_async("key");
  for (int i = 0; i < 5000; ++i) store.put(std::to_string(i), "");
  EXPECT_GE(store.statistics().buckets, 4096U);
}

TEST(Store, FailsOnlyTheJobWithABadBuffer) {
  const Pages pages(1);
  pages.protect(0, PROT_READ);
  Store store;
  store.put("key", "value");
  Lookup lookup("key", {pages.at(0), 16});
  EXPECT_EQ(thrown_by<JobError>([&] { store.look_up({&lookup, 1}); }).address(),
            address_of(pages.at(0)));
  EXPECT_EQ(store.get("key"), "value");
}

TEST(Store, ScansEachLastingKeyOnceWhileTheTableGrows) {
  Store store;
  for (int i = 0; i < 500; ++i) store.put("lasting " + std::to_string(i), "");
  const std::uint64_t buckets = store.statistics().buckets;
  std::set<std::string> seen;
  kv::Page page;
  int added = 0;
  do {
    page = store.scan(page.cursor, 50);
    for (const std::string& key : page.keys) EXPECT_TRUE(seen.insert(key).second) << key;
    for (int i = 0; i < 100 && added < 5000; ++i) store.put(std::to_string(added++), "");
  } while (page.cursor != 0);
  EXPECT_GT(store.statistics().buckets, 2 * buckets);
  EXPECT_EQ(std::ranges::count_if(seen, [](const std::string& key) { return key[0] == 'l'; }), 500);
  EXPECT_TRUE(store.scan(UINT64_MAX).keys.empty());
}

TEST(Store, TakesBracedLists) {
  Store store;
  store.write(
      {kv::Change::put("a", std::to_string(1)), kv::Change::put("b", "2"), kv::Change::erase("b")});
  EXPECT_THAT(store.get_all({"a", "b"}), testing::ElementsAre("1", std::nullopt));
}

TEST(Store, SeedsItsHash) {
  const auto order = [](std::optional<std::uint64_t> seed) {
    Store store({.hash_seed = seed});
    for (int i = 0; i < 100; ++i) store.put(std::to_string(i), "");
    return store.scan(0, SIZE_MAX).keys;
  };
  EXPECT_NE(order({}), order({}));
  EXPECT_EQ(order(7), order(7));
  EXPECT_EQ(order(7).size(), 100U);
}

// The values are CPython 3.11's hash() of the bytes 0, 1, 2..., with PYTHONHASHSEED=0.
TEST(SipHash, AgreesWithAnotherImplementation) {
  const auto hash_of = [](std::size_t size) {
    std::vector<std::byte> bytes;
    while (bytes.size() < size) bytes.push_back(static_cast<std::byte>(bytes.size()));
    return kv::SipHash({0, 0}).absorb(bytes).finish();
  };
  EXPECT_EQ(hash_of(1), 0x68a914128e01e473U);
  EXPECT_EQ(hash_of(7), 0x2f098ab0c751325aU);
  EXPECT_EQ(hash_of(8), 0xead411e67ebe2eeaU);
  EXPECT_EQ(hash_of(15), 0xf30eb725bb91c9eaU);
  EXPECT_EQ(hash_of(200), 0x7176378efd9e8a23U);
}

}  // namespace
}  // namespace caper::test

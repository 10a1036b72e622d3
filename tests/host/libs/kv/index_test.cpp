#include "host/libs/kv/contents.hpp"
#include "tests/host/libs/kv/support.hpp"

namespace caper::test {
namespace {

TEST(Index, KeepsAnOldJobsTableWholeHoweverFarItWouldGrow) {
  kv::detail::Contents contents({1, 2}, std::nullopt);
  const auto put = [&](int first, int end) {
    for (int i = first; i < end; ++i) {
      const std::string key = std::to_string(i);
      kv::Change change = kv::Change::put(key, "");
      std::vector<kv::detail::PreparedChange> prepared = contents.prepare({&change, 1});
      contents.apply({&change, 1}, prepared);
    }
  };
  put(0, 100);
  const kv::detail::EpochReclaimer::Epoch epoch = contents.reclaimer.enter();
  const caper_kv_job job = contents.index.job();
  put(100, 5000);
  for (int i = 0; i < 100; ++i) {
    const std::uint64_t hash = contents.index.hash_of(std::to_string(i));
    const caper_kv_node* node = job.buckets[hash >> (64 - job.bucket_bits)];
    while (node != nullptr && node->hash != hash) node = node->next[job.link];
    EXPECT_NE(node, nullptr) << i;
  }
  EXPECT_TRUE(contents.index.is_growth_blocked());

  contents.reclaimer.leave(epoch);
  put(5000, 5500);
  EXPECT_GE(contents.index.buckets(), 2 * contents.index.count());
  EXPECT_EQ(contents.reclaimer.retired_bytes(), 0U);
}

}  // namespace
}  // namespace caper::test

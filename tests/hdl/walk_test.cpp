#include <cstring>
#include <random>

#include "tests/host/api/libcxl/cards.hpp"

namespace caper::test {
namespace {

struct Node {
  Node* next;
  std::uint64_t value;
};

caper_walk_job walk_job(const Node* head) {
  caper_walk_job job{};
  job.head = head;
  job.value_offset = offsetof(Node, value);
  job.value_size = sizeof head->value;
  return job;
}

TEST(Walk, FieldsOfAnySizeAtAnyOffsetAreSummed) {
  std::mt19937_64 random(3);
  Afu afu(Card::Walk);
  for (int round = 0; round < 60; ++round) {
    constexpr std::size_t kSpacing = 1024;
    caper_walk_job job{};
    job.next_offset = static_cast<std::int64_t>(random() % 300) - 150;
    job.value_size = 1 + random() % 8;
    const auto gap = static_cast<std::int64_t>(8 + random() % (round % 2 == 0 ? 4 : 200));
    job.value_offset = job.next_offset + (round % 4 < 2 ? gap : -gap);

    const std::size_t count = random() % 40;
    std::vector<char> arena((count + 1) * kSpacing, '\xEE');
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < count; ++i) {
      char* node = &arena[i * kSpacing + 400 + random() % 128];
      const std::uint64_t value = random() >> (64 - 8 * job.value_size);
      std::memcpy(node + job.next_offset, static_cast<const void*>(&job.head), sizeof job.head);
      std::memcpy(node + job.value_offset, &value, job.value_size);
      job.head = node;
      sum += value;
    }
    ASSERT_EQ(afu.run(job), CAPER_JOB_DONE) << round;
    ASSERT_EQ(std::tuple(job.count, job.sum, job.stopped_at), std::tuple(count, sum, nullptr))
        << round;
  }
}

TEST(Walk, TheLimitEndsACycle) {
  Node first{nullptr, 1};
  Node second{&first, 10};
  first.next = &second;
  caper_walk_job job = walk_job(&first);
  job.node_limit = 5;
  EXPECT_EQ(Afu(Card::Walk).run(job), CAPER_JOB_DONE);
  EXPECT_EQ(std::tuple(job.count, job.sum, job.stopped_at), std::tuple(5, 23, &second));
}

TEST(Walk, AnAfuThatSleepsOnAnUnchangedLineSeesItChange) {
  Node node{&node, 0};
  caper_walk_job job = walk_job(&node);
  const Afu afu(Card::Walk, address_of(&job));
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  std::atomic_ref(node.next).store(nullptr);
  EXPECT_EQ(await_status(job), CAPER_JOB_DONE);
}

TEST(Walk, BadArgumentsAndLinksEndTheJobOnly) {
  const Node node{reinterpret_cast<Node*>(0x1000), 7};
  Afu afu(Card::Walk);
  caper_walk_job job = walk_job(&node);
  EXPECT_EQ(afu.run(job), CAPER_JOB_BAD_ADDRESS);
  EXPECT_EQ(std::tuple(job.count, job.fault_address, job.stopped_at),
            std::tuple(1, 0x1000, node.next));
  for (const std::uint64_t size : {0U, 9U}) {
    job.value_size = size;
    EXPECT_EQ(afu.run(job), CAPER_JOB_INVALID);
  }
}

}  // namespace
}  // namespace caper::test

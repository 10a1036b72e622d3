// Each job on the RTL, timed and fast twin.
#include <caper/afu/tree_search.h>

#include <cstring>
#include <deque>
#include <random>

#include "tests/host/api/support.hpp"
#include "tests/support/soak.hpp"

namespace caper::test {
namespace {

class Twins : public testing::Test {
 protected:
  static constexpr std::size_t kPages = 4;

  void attach(const std::string& name, std::optional<std::uint64_t> chaos_seed = {}) {
    benches_.clear();
    for (Twin twin : twins_of(name)) {
      twin.options.chaos_seed = chaos_seed;
      benches_.emplace_back(twin.afu, twin.options);
    }
  }

  /// Each twin starts from the same memory, and must leave the same memory and the same job.
  template <typename Job>
  Job run(const Job& job, bool compare_memory = true) {
    const std::string before(arena.at(0), arena.at(kPages));
    std::vector<std::string> memories;
    std::vector<std::string> jobs;
    Job finished{};
    for (Bench& bench : benches_) {
      before.copy(arena.at(0), before.size());
      cycles.push_back(static_cast<double>(
          bench.context.measure([&] { finished = bench.queue.submit(job).wait(kAmple); }).cycles));
      memories.emplace_back(arena.at(0), arena.at(kPages));
      jobs.emplace_back(reinterpret_cast<const char*>(&finished), sizeof finished);
    }
    EXPECT_THAT(jobs, testing::Each(jobs[0]));
    EXPECT_TRUE(!compare_memory || std::ranges::count(memories, memories[0]) == 3);
    return finished;
  }

  void expect_like_cycles() {
    const auto last = std::span(cycles).last(3);
    EXPECT_NEAR(last[1] / last[0], 1, 0.10);
    EXPECT_NEAR(last[2] / last[1], 1, 0.15);
  }

  void scramble() {
    std::generate(reinterpret_cast<std::uint64_t*>(arena.at(0)),
                  reinterpret_cast<std::uint64_t*>(arena.at(kPages)), std::ref(random));
  }

  caper_walk_job random_list(std::size_t nodes) {
    caper_walk_job job{};
    job.next_offset = static_cast<std::int64_t>(random() % 300) - 150;
    job.value_size = 1 + random() % 8;
    const auto gap = static_cast<std::int64_t>(8 + random() % (random() % 2 == 0 ? 4 : 200));
    job.value_offset = job.next_offset + (random() % 2 == 0 ? gap : -gap);
    for (std::size_t i = 0; i < nodes; ++i) {
      char* node = arena.at(0) + 512 + i * 256 + random() % 128;
      std::memcpy(node + job.next_offset, static_cast<const void*>(&job.head), sizeof job.head);
      job.head = node;
    }
    return job;
  }

  /// The page after the arena is out of bounds.
  Pages arena{kPages + 1};
  std::mt19937_64 random{4};
  std::vector<double> cycles;

 private:
  struct Bench {
    Bench(const std::string& afu, const CardOptions& options)
        : context(Card(afu, options).attach()) {}
    Context context;
    Queue queue{context};
  };

  void SetUp() override { arena.protect(kPages, PROT_NONE); }

  std::deque<Bench> benches_;
};

TEST_F(Twins, CopiesLeaveIdenticalMemory) {
  attach("memcopy");
  scramble();
  for (int round = 0; round < 150 && !HasFailure(); ++round) {
    const std::size_t length =
        random() % (round % 10 == 0 ? 100'000 : (round % 2 == 0 ? 5000 : 300));
    const char* from = arena.at(0) + random() % 2048;
    char* to = arena.at(2) + random() % 2048;
    EXPECT_EQ(run(copy_job(to, from, length)).status, CAPER_JOB_DONE);
    EXPECT_TRUE(std::equal(from, from + length, to)) << round;
  }
}

TEST_F(Twins, WalksGiveIdenticalResults) {
  attach("walk");
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    scramble();
    const std::size_t nodes = random() % 40;
    caper_walk_job job = random_list(nodes);
    job.node_limit = round % 4 == 0 ? 7 : 0;
    EXPECT_EQ(run(job).count, round % 4 == 0 ? std::min<std::size_t>(nodes, 7) : nodes);
  }
}

TEST_F(Twins, FailuresAreIdentical) {
  attach("memcopy");
  char* const end = arena.at(kPages);
  for (const caper_memcopy_job& job :
       {copy_job(arena.at(0), end - 1000, 1001), copy_job(arena.at(0), end - 20'000, ~0ULL),
        copy_job(end - 3001, arena.at(0), 50'000)}) {
    const caper_memcopy_job finished = run(job, false);
    EXPECT_EQ(finished.status, CAPER_JOB_BAD_ADDRESS);
    EXPECT_EQ(finished.fault_address, address_of(end));
  }
  attach("walk");
  const Node node{reinterpret_cast<const Node*>(end + 8), 7};
  caper_walk_job job = walk_of(&node);
  EXPECT_EQ(run(job).stopped_at, node.next);
  job.value_size = 9;
  EXPECT_EQ(run(job).status, CAPER_JOB_INVALID);
}

TEST_F(Twins, AgreeUnderChaos) {
  for (unsigned seed = 0; seed < soak_or(1000, 12) && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    scramble();
    attach("memcopy", seed);
    const caper_memcopy_job copy =
        copy_job(arena.at(2) + random() % 128, arena.at(0) + random() % 128, random() % 12'000);
    EXPECT_EQ(run(copy).status, CAPER_JOB_DONE);
    EXPECT_EQ(std::memcmp(copy.source, copy.destination, copy.length), 0);
    attach("walk", seed);
    EXPECT_EQ(run(random_list(20)).count, 20U);
  }
}

TEST_F(Twins, TakeAboutTheSameCycles) {
  // Apart, as what shares a modelled page changes the misses.
  const Pages memory(48);
  for (const std::size_t kib : {4U, 8U, 16U, 64U, 256U, 1024U}) {
    for (const std::size_t offset : {0U, 77U}) {
      SCOPED_TRACE(testing::Message() << kib << " KiB at " << offset);
      attach("memcopy");
      std::memset(memory.at(4), static_cast<int>(kib + offset), kib * 1024);
      run(copy_job(memory.at(26) + offset, memory.at(4), kib * 1024));
      EXPECT_EQ(std::memcmp(memory.at(26) + offset, memory.at(4), kib * 1024), 0);
      expect_like_cycles();
    }
  }
  attach("walk");
  run(random_list(1000));
  expect_like_cycles();
}

struct [[gnu::packed]] TreeNode {
  TreeNode* right;
  std::array<char, 117> padding;
  std::int16_t key;
  TreeNode* left;
};

TEST(TreeSearch, FindsWhatTheProgramFindsAtEverySpeed) {
  std::mt19937 random(5);
  std::deque<TreeNode> nodes{{}};
  const auto find = [&](std::int16_t key, bool add) {
    for (TreeNode* node = &nodes[0];;) {
      if (node->key == key) return node;
      TreeNode* next = key < node->key ? node->left : node->right;
      if (next == nullptr && !add) return next;
      if (next == nullptr) {
        next = &nodes.emplace_back(TreeNode{nullptr, {}, key, nullptr});
        key < node->key ? void(node->left = next) : void(node->right = next);
      }
      node = next;
    }
  };
  std::vector<std::int16_t> keys(600);
  std::vector<const void*> expected;
  for (int i = 0; i < 500; ++i) find(static_cast<std::int16_t>(random() % 1000 - 500), true);
  for (std::int16_t& key : keys)
    expected.push_back(find(key = static_cast<std::int16_t>(random() % 1000 - 500), false));

  for (const CardOptions& options :
       {CardOptions{}, CardOptions{.speed = Speed::Fast}, CardOptions{.chaos_seed = 1}}) {
    std::vector<const void*> found(keys.size(), &keys);
    caper_tree_search_job job{&nodes[0],
                              keys.data(),
                              found.data(),
                              keys.size(),
                              offsetof(TreeNode, left),
                              offsetof(TreeNode, right),
                              offsetof(TreeNode, key),
                              2,
                              1,
                              0,
                              0,
                              0,
                              0,
                              {},
                              0,
                              0};
    TestBench bench("tree-search", options);
    EXPECT_EQ(bench.run(job, kAmple).hits,
              keys.size() - static_cast<std::size_t>(std::ranges::count(expected, nullptr)));
    EXPECT_EQ(found, expected);
    job.depth_limit = 2;
    EXPECT_EQ(thrown_by<JobError>([&] { bench.run(job, kAmple); }).status(), CAPER_JOB_INVALID);
    job.root = reinterpret_cast<const void*>(0x1000);
    EXPECT_EQ(thrown_by<JobError>([&] { bench.run(job, kAmple); }).address(), 0x1000);
  }
}

}  // namespace
}  // namespace caper::test

#include <sys/mman.h>

#include <caper/queue.hpp>
#include <thread>

#include "afu/forest/isa/layout.hpp"
#include "tests/host/libs/forest/random_forest.hpp"
#include "tests/host/libs/forest/support.hpp"

namespace caper::forest::test {
namespace {

constexpr std::int64_t kWidth = RandomForest::kFeatures;

TEST(Scorer, AgreesWithAPlainWalk) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    RandomForest forest(seed, 1 + random() % 8, seed % 4 == 0 ? seed / 4 : random() % 300);
    Options options{.rows_in_flight = 1U << seed % 9, .node_store_kib = seed % 5 * 16};
    if (seed % 3 != 0) options.card.speed = Speed::Timed;
    if (seed % 3 == 2) options.card.chaos_seed = seed;
    Scorer scorer(forest.model(), options);
    for (int job = 0; job < 2; ++job) {
      const std::vector<float> rows = forest.rows(1 + random() % 300);
      EXPECT_EQ(scores_of(scorer, Rows::of(rows, kWidth)), forest.walk(rows));
    }
  }
}

TEST(Scorer, TakesManyBatchesThroughManyPasses) {
  RandomForest forest(1, 5, 1200);
  const std::vector<float> rows = forest.rows(27'001);
  Scorer scorer(forest.model(), {.node_store_kib = 64});
  EXPECT_TRUE(scores_of(scorer, Rows::of(rows, kWidth)) == forest.walk(rows));
}

template <typename Value>
void check_strides() {
  constexpr std::int64_t kCount = 70;
  RandomForest forest(2, 4, 40);
  const std::vector<float> values = forest.rows(kCount * 8);
  const std::vector<Value> memory(values.begin(), values.end());
  const Value* const middle = &memory[memory.size() / 2];
  const std::pair<std::int64_t, std::int64_t> strides[] = {
      {kWidth + 2, 1}, {-kWidth, 1}, {1, kCount}, {1, -kCount},
      {-20, -2},       {2, 150},     {0, 1},      {1, 0}};
  for (const Speed speed : {Speed::Fast, Speed::Timed}) {
    Scorer scorer(forest.model(), {.card = {.speed = speed}});
    for (const auto& [down, across] : strides) {
      std::vector<float> dense;
      for (std::int64_t i = 0; i < kCount * kWidth; ++i) {
        dense.push_back(static_cast<float>(middle[i / kWidth * down + i % kWidth * across]));
      }
      EXPECT_EQ(scores_of(scorer, {middle, sizeof(Value) == 8, kCount, kWidth, down, across}),
                forest.walk(dense))
          << down << " and " << across;
    }
  }
}

TEST(Scorer, ReadsFloatsAtAnyStrides) { check_strides<float>(); }
TEST(Scorer, ReadsDoublesAtAnyStrides) { check_strides<double>(); }

TEST(Scorer, MoreRowsInFlightTakeFewerCyclesAtBothSpeeds) {
  RandomForest forest(3, 10, 100);
  const std::vector<float> rows = forest.rows(512);
  std::vector<double> scores(512 * RandomForest::kTargets);
  const auto report = [&](unsigned in_flight, Speed speed) {
    return Scorer(forest.model(), {.card = {.speed = speed}, .rows_in_flight = in_flight})
        .score(Rows::of(rows, kWidth), scores);
  };
  const Report one = report(1, Speed::Timed), many = report(64, Speed::Timed);
  EXPECT_EQ(one.nodes_visited, many.nodes_visited);
  EXPECT_GT(one.cycles, 4 * many.cycles);
  EXPECT_NEAR(report(64, Speed::Fast).seconds / many.seconds, 1, 0.15);
}

TEST(Scorer, ReadsOnlyThePagesThatWalksLeadToAndKeepsThem) {
  RandomForest forest(4, 1, 5000);
  const std::vector<float> row = forest.rows(1);
  Scorer scorer(forest.model());
  scores_of(scorer, Rows::of(row, kWidth));
  const Statistics first = scorer.statistics();
  EXPECT_GT(first.bytes_read, core::kPageBytes);
  EXPECT_LT(first.bytes_read, 10'000 * sizeof(core::Node) / 4);
  scores_of(scorer, Rows::of(row, kWidth));
  EXPECT_LT((scorer.statistics() - first).bytes_read, core::kPageBytes);
}

TEST(Scorer, RefusesWrongCalls) {
  const Model model = Model::load(fixture("lightgbm/l2.txt"));
  EXPECT_THROW(Scorer(model, {.afu = "forest", .rows_in_flight = 0}), std::invalid_argument);
  EXPECT_THROW(Scorer(model, {.afu = "memcopy"}), OpenError);
  Scorer scorer(model);
  const std::vector<float> values(30);
  std::vector<double> scores(6);
  std::vector<std::int64_t> classes(6);
  EXPECT_THROW(Rows::of(values, 7), std::invalid_argument);
  EXPECT_THROW(scores_of(scorer, Rows::of(values, 6)), std::invalid_argument);
  EXPECT_THROW(scorer.score(Rows::of(values, 5), std::span(scores).first(5)),
               std::invalid_argument);
  EXPECT_THROW(scorer.score(Rows::of(values, 5), scores, {.classes = classes}),
               std::invalid_argument);
  EXPECT_EQ(scorer.score({.features = 5}, {}).cycles, 0U);
}

TEST(Scorer, SurvivesRowsThatCannotBeRead) {
  RandomForest forest(5, 3, 50);
  Scorer scorer(forest.model());
  void* const page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT_THROW(scores_of(scorer, {page, false, 10, kWidth, kWidth, 1}), JobError);
  munmap(page, 4096);
  const std::vector<float> rows = forest.rows(10);
  EXPECT_EQ(scores_of(scorer, Rows::of(rows, kWidth)), forest.walk(rows));
}

TEST(Scorer, APollThatThrowsCancelsTheJob) {
  struct Stop {};
  RandomForest forest(6, 300, 10);
  Scorer scorer(forest.model(), {.card = {.speed = Speed::Timed}, .rows_in_flight = 1});
  const std::vector<float> rows = forest.rows(10);
  scores_of(scorer, Rows::of(rows, kWidth));
  const std::uint64_t earlier_cycles = scorer.statistics().cycles;
  // Far more work than 50 ms allows. Its scores are freed at once, for the sanitizers to watch.
  const Rows endless{rows.data(), false, 1'000'000, kWidth, 0, 1};
  EXPECT_THROW(scores_of(scorer, endless, {.poll = [] { throw Stop(); }}), Stop);
  EXPECT_GE(scorer.statistics().cycles, earlier_cycles);
  EXPECT_EQ(scores_of(scorer, Rows::of(rows, kWidth)), forest.walk(rows));
}

TEST(Scorer, ThreadsShareIt) {
  RandomForest forest(7, 5, 60);
  Scorer scorer(forest.model());
  std::vector<std::jthread> threads;
  for (std::size_t thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, rows = forest.rows(50 + thread)] {
      for (int job = 0; job < 10; ++job) {
        EXPECT_EQ(scores_of(scorer, Rows::of(rows, kWidth)), forest.walk(rows));
        EXPECT_GT(scorer.statistics().cycles, 0U);
      }
    });
  }
}

TEST(OnnxNode, LeavesTheWidthOpenAndIsNamedInErrors) {
  ::onnx::NodeProto node = RandomForest(8, 2, 50).onnx_node();
  EXPECT_TRUE(model_from(node).takes_wider_rows());
  EXPECT_EQ(model_from(node).features(), kWidth);
  node.set_name("trees");
  for (::onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.name() == "nodes_truenodeids") attribute.set_ints(0, 0);
  }
  EXPECT_THAT([&] { model_from(node); },
              testing::ThrowsMessage<ModelError>("trees: tree 0: its nodes form a cycle"));
}

TEST(ForestAfu, FollowsPointersAnywhereAndRefusesBadOnes) {
  const auto leaves = std::make_unique<std::array<core::Node, 3>>();
  // A pair must not straddle two pages.
  core::Node* const pair = &(*leaves)[HostPtr(leaves->data()).address() / sizeof(core::Node) % 2];
  pair[1].first = std::bit_cast<std::uint64_t>(2.0);
  core::Node root{.first = core::key_of(1), .extent = 1, .next = pair, .kind = core::Kind::Range};
  const HostPtr<const core::Node> roots = &root;
  const double initial = 0.5, row = 1;
  double margin = 0;
  const core::Forest forest{&roots, &initial, 1, 1, 1};
  Context context = Card("forest", {.speed = Speed::Fast}).attach();
  Queue queue(context);
  const auto status = [&] {
    const core::Arguments arguments{&forest, HostPtr(&row).as<std::byte>(), &margin, 1, 8, 8, 64, 1,
                                    1};
    return queue.submit(core::WireJob{.arguments = arguments}).wait().status;
  };
  root.index = 1;
  EXPECT_EQ(status(), CAPER_JOB_INVALID);
  root.index = 0;
  root.next = nullptr;
  EXPECT_EQ(status(), CAPER_JOB_BAD_ADDRESS);
  root.next = pair;
  EXPECT_EQ(status(), CAPER_JOB_DONE);
  EXPECT_EQ(margin, 2.5);
  pair[1] = root;
  EXPECT_EQ(status(), CAPER_JOB_INVALID);
}

}  // namespace
}  // namespace caper::forest::test

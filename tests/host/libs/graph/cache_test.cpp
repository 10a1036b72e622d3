// A KvCache gives what feeding the past back does.
#include "tests/host/libs/graph/support.hpp"

namespace caper::graph::test {
namespace {

constexpr std::int64_t kHeads = 2, kWidth = 8;

/// Attention of the new tokens to all so far, whose keys are the tokens and values their squares.
Graph decoder() {
  Graph graph;
  const Value x = graph.input("x", kF32, {1, kHeads, "tokens", kWidth});
  const auto appended = [&](const std::string& name, Value added) {
    const Value past = graph.input("past_" + name, kF32, {1, kHeads, "past", kWidth});
    const Value all = graph.apply("Concat", {past, added}, {{"axis", 2}});
    graph.output(name, all);
    return all;
  };
  const Value keys = graph.apply("Transpose", {appended("keys", x)}, {{"perm", Shape{0, 1, 3, 2}}});
  const Value shares = graph.apply("Softmax", {graph.apply("MatMul", {x, keys})});
  graph.output("y",
               graph.apply("MatMul", {shares, appended("values", graph.apply("Mul", {x, x}))}));
  return graph;
}

Array tokens(std::int64_t count, unsigned seed) { return noise({1, kHeads, count, kWidth}, seed); }

void expect_the_same_as_feeding(const Options& options, const char* attention) {
  Session session(decoder(), options);
  KvCache cache;
  Feeds feeds{{"past_keys", tokens(0, 0)}, {"past_values", tokens(0, 0)}};
  unsigned seed = 0;
  // Up to the edge of a page, over it, and over two at once.
  for (const std::int64_t count : {62, 1, 1, 1, 130, 1}) {
    feeds["x"] = tokens(count, ++seed);
    const Result fed = session.run(feeds);
    feeds["past_keys"] = fed["keys"];
    feeds["past_values"] = fed["values"];
    const Result paged = session.run({{"x", feeds["x"]}}, {.cache = &cache});
    EXPECT_THAT(paged.names, ElementsAre("y"));
    EXPECT_THAT(elements(paged["y"]), is_near(fed["y"]));
    EXPECT_THAT(operations(paged.report), ::testing::Contains(attention));
  }
  EXPECT_EQ(cache.length(), 196);
  EXPECT_EQ(cache.pages(), 2 * 4);
}

TEST(KvCache, GivesWhatFeedingThePastDoes) { expect_the_same_as_feeding({}, "PagedAttention"); }

TEST(Session, CountsTheSameWhereverTheProgramsHeapPutsThings) {
  const auto counts = [](unsigned seed) {
    std::mt19937 random(seed);
    std::vector<std::vector<float>> clutter;
    const auto scattered = [&](const Array& array) {
      clutter.emplace_back(random() % 30'000);
      const std::size_t offset = random() % 32;
      std::vector<float>& room = clutter.emplace_back(offset + elements(array).size());
      std::ranges::copy(elements(array), &room[offset]);
      return Array::borrow(&room[offset], kF32, array.shape());
    };
    Graph graph = decoder();
    Value y = graph.input("z", kF32, {4, 100});
    for (unsigned i = 0; i < 8; ++i)
      y = graph.apply("Tanh",
                      {graph.apply("Add", {y, graph.constant(scattered(noise({100}, i)))})});
    graph.output("w", y);
    Session session(std::move(graph));
    KvCache cache;
    std::vector<std::uint64_t> all;
    for (unsigned step = 0; step < 4; ++step) {
      const Feeds feeds{{"x", scattered(tokens(40, step))},
                        {"z", scattered(noise({4, 100}, step))}};
      const Report report = session.run(feeds, {.cache = &cache}).report;
      all.insert(all.end(), {report.cycles, report.bytes_read, session.statistics().tlb_misses});
    }
    return all;
  };
  const std::vector<std::uint64_t> first = counts(0);
  for (unsigned seed = 1; seed < 4; ++seed) EXPECT_EQ(counts(seed), first);
}

TEST(Session, LeavesItsOutputsWholeThroughLaterRunsAndItsOwnEnd) {
  std::vector<std::pair<Array, Array>> kept;
  {
    Graph graph;
    graph.output("y", graph.apply("Relu", {graph.input("x", kF32, {"size"})}));
    Session session(std::move(graph));
    std::mt19937 random(1);
    for (unsigned run = 0; run < 60; ++run) {
      const Array x(kF32, {1 + static_cast<std::int64_t>(random() % (1U << run % 21))});
      std::ranges::fill(x.values<float>(), static_cast<float>(run));
      kept.emplace_back(x, session.run({{"x", x}})["y"]);
      if (run % 2 == 1)
        kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(random() % kept.size()));
    }
  }
  for (; !kept.empty(); kept.pop_back())
    EXPECT_TRUE(
        std::ranges::equal(kept.back().first.values<float>(), kept.back().second.values<float>()));
}

TEST(KvCache, WorksOnACardWithoutAttention) {
  const auto fewer = tensor::Capabilities::everything()
                         .without(tensor::Feature::Attention)
                         .without(tensor::Feature::PagedAttention);
  expect_the_same_as_feeding({.accelerator = {.capabilities = fewer}}, "Softmax");
}

TEST(KvCache, IsAsItWasAfterACancelledRunOrATruncation) {
  Session session(decoder());
  KvCache cache;
  const auto next = [&](std::int64_t count, unsigned seed) {
    return elements(session.run({{"x", tokens(count, seed)}}, {.cache = &cache})["y"]);
  };
  next(60, 1);
  const std::vector<float> expected = next(10, 2);
  cache.truncate(60);
  EXPECT_EQ(cache.pages(), 2);

  struct Stop {};
  const auto stop_at_the_end = [](std::size_t done, std::size_t layers) {
    if (done == layers) throw Stop();
  };
  EXPECT_THROW(session.run({{"x", tokens(20, 3)}}, {.cache = &cache, .progress = stop_at_the_end}),
               Stop);
  EXPECT_EQ(cache.length(), 60);
  EXPECT_EQ(next(10, 2), expected);
}

TEST(KvCache, NamesItsMisuse) {
  Session session(decoder());
  EXPECT_THAT(session.cached_inputs(), ElementsAre("past_keys", "past_values"));
  KvCache cache;
  const RunOptions options{.cache = &cache};
  session.run({{"x", tokens(1, 1)}}, options);
  const auto refusal = [](const char* text) { return ThrowsMessage<InputError>(HasSubstr(text)); };
  const Feeds with_past{{"x", tokens(1, 1)}, {"past_keys", tokens(1, 1)}};
  EXPECT_THAT([&] { session.run(with_past, options); }, refusal("stands for it"));
  EXPECT_THAT([&] { Session(decoder()).run({}, options); }, refusal("another session"));
  EXPECT_THROW(cache.truncate(2), std::invalid_argument);
}

}  // namespace
}  // namespace caper::graph::test

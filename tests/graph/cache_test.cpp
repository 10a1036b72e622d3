// A KvCache gives what feeding the past back does.
#include "graph/support.hpp"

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

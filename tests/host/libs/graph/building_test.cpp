// The three kinds of operator, and what is refused.
#include <caper/caper.hpp>

#include "examples/histogram.hpp"
#include "tests/host/libs/graph/support.hpp"

namespace caper::graph::test {
namespace {

Graph times_two_negated() {
  Graph graph;
  const Value x = graph.input("x", kF32, {"count"});
  const Value twice = graph.apply("Mul", {x, graph.constant(Array::scalar(2.0F))}, {}, "double");
  graph.output("y", graph.apply(negation(), {twice}, "negate"));
  return graph;
}

TEST(Graph, InfersShapesThroughAllThreeKindsWithoutACard) {
  Graph graph;
  const Value x = graph.input("x", kF32, {"rows", 3});
  const Value product = graph.apply("MatMul", {x, graph.constant(noise({3, 5}, 1))});
  const Value flat = graph.apply("Reshape", {product, integers(graph, {-1})});
  graph.output("y", graph.apply(times_two_negated(), {flat}));
  graph.output("best", graph.apply("ArgMax", {product}, {{"axis", 1}}));
  EXPECT_THAT(graph.infer({{kF32, {7, 3}}}),
              ElementsAre(Spec{kF32, {35}}, Spec{Type::Int64, {7, 1}}));
}

TEST(Graph, NestsToAnyDepthAndNamesLayersByTheirPath) {
  Graph graph = times_two_negated();
  for (const char* name : {"inner", "outer"}) {
    Graph twice;
    const Value x = twice.input("x", kF32, {"count"});
    twice.output("y", twice.apply(graph, {twice.apply(graph, {x}, name)}, "again"));
    graph = twice;
  }
  const Result result = Session(graph).run({{"x", floats({1, -3}, {2})}});
  EXPECT_THAT(elements(result["y"]), ElementsAre(16, -48));
  ASSERT_EQ(result.report.layers.size(), 8);
  EXPECT_EQ(result.report.layers[0].name, "outer/inner/double");
  EXPECT_EQ(result.report.layers[0].place, "tensor");
  EXPECT_EQ(result.report.layers[7].name, "again/again/negate");
  EXPECT_EQ(result.report.layers[7].place, "host");
}

TEST(Graph, ANestedGraphFusesWithItsSurroundings) {
  Graph inner;
  inner.output("y", inner.apply("Relu", {inner.input("x", kF32, {1, 2})}));
  Graph graph;
  const Value product = graph.apply(
      "MatMul", {graph.input("x", kF32, {1, 2}), graph.constant(floats({1, 2, 3, -4}, {2, 2}))});
  graph.output("y", graph.apply(inner, {product}));
  const Result result = Session(graph).run({{"x", floats({1, 1}, {1, 2})}});
  EXPECT_THAT(elements(result["y"]), ElementsAre(4, 0));
  EXPECT_THAT(operations(result.report), ElementsAre("MatMul+Relu"));
}

TEST(Plugin, ReadsTheCallersOwnMemory) {
  const void* seen = nullptr;
  Graph graph;
  const auto spy =
      std::make_shared<Lambda>([&](const Array& in, const Array&) { seen = in.data(); });
  graph.output("y", graph.apply(spy, {graph.input("x", kF32, {4})}));
  const Array x = noise({4}, 1);
  Session(graph).run({{"x", x}});
  EXPECT_EQ(seen, x.data());
}

TEST(Plugin, GetsAViewAsARowMajorArray) {
  Graph graph;
  const Value turned = graph.apply("Transpose", {graph.input("x", kF32, {2, 3})});
  graph.output("y", graph.apply(negation(), {turned}));
  EXPECT_THAT(elements(Session(graph).run({{"x", floats({1, 2, 3, 4, 5, 6}, {2, 3})}})["y"]),
              ElementsAre(-1, -4, -2, -5, -3, -6));
}

TEST(Plugin, WhatItThrowsReachesTheCallerAndTheSessionStillWorks) {
  struct Own {};
  Graph graph;
  const auto picky = std::make_shared<Lambda>([](const Array& in, const Array& out) {
    if (in.values<const float>()[0] == 0) throw Own();
    out.values<float>()[0] = 7;
  });
  graph.output("y", graph.apply(picky, {graph.apply("Relu", {graph.input("x", kF32, {1})})}));
  Session session(graph);
  EXPECT_THROW(session.run({{"x", floats({-1}, {1})}}), Own);
  EXPECT_THAT(elements(session.run({{"x", floats({1}, {1})}})["y"]), ElementsAre(7));
}

class CountBytes : public Operator {
 public:
  [[nodiscard]] std::string name() const override { return "CountBytes"; }
  [[nodiscard]] std::vector<Spec> infer(const std::vector<Spec>& /*inputs*/) const override {
    return {{Type::UInt64, {256}}};
  }
  void attach(const CardOptions& options) override {
    card_ = std::make_unique<Card>(HISTOGRAM_AFU, options);
    afu_ = std::make_unique<Context>(card_->attach());
  }
  void run(const std::vector<Array>& inputs, const std::vector<Array>& outputs) override {
    std::ranges::fill(outputs[0].values<std::uint64_t>(), 0);
    afu_->write(kBytes, inputs[0].values<const std::uint8_t>().data());
    afu_->write(kTotals, static_cast<Histogram*>(outputs[0].data()));
    afu_->write(kLength, static_cast<std::uint64_t>(inputs[0].size()));
    afu_->wait_interrupt(std::chrono::minutes(2));
  }
  [[nodiscard]] std::string place() const override { return "histogram"; }
  [[nodiscard]] Statistics statistics() const override { return afu_->statistics(); }

 private:
  std::unique_ptr<Card> card_;
  std::unique_ptr<Context> afu_;
};

TEST(Plugin, RunsOnItsOwnAfuWhoseCyclesAreInTheReport) {
  Graph graph;
  const Value positive = graph.apply("Relu", {graph.input("x", kF32, {5})});
  const Value bytes = graph.apply("Cast", {positive}, {{"to", "uint8"}});
  graph.output("counts", graph.apply(std::make_shared<CountBytes>(), {bytes}));
  const Result result =
      Session(graph).run({{"x", floats({2, -1, 0, 2, 2}, {5})}}, {.measure_layers = true});
  EXPECT_THAT(result["counts"].values<std::uint64_t>().first(4), ElementsAre(2, 0, 3, 0));
  const std::vector<Layer>& layers = result.report.layers;
  ASSERT_EQ(layers.size(), 3);
  EXPECT_EQ(layers[2].place, "histogram");
  EXPECT_GT(layers[2].cycles, 0);
  EXPECT_EQ(result.report.cycles, layers[0].cycles + layers[1].cycles + layers[2].cycles);
}

TEST(Graph, NamesMistakesInBuilding) {
  Graph graph;
  Graph other;
  const Value x = graph.input("x", kF32, {2});
  const auto refusal = [](const char* text) { return ThrowsMessage<ModelError>(HasSubstr(text)); };
  EXPECT_THAT([&] { graph.apply("Matmul", {x, x}); }, refusal("no native operator"));
  EXPECT_THAT([&] { other.apply("Relu", {x}); }, refusal("another graph"));
  EXPECT_THAT([&] { graph.input("x", kF32, {2}); }, refusal("one of that name already"));
  EXPECT_THAT([&] { graph.apply("Add", {x}, {}, "sum"); }, refusal("sum"));
  EXPECT_THAT([&] { graph.apply(times_two_negated(), {x, x}); }, refusal("takes 1 inputs, not 2"));
  EXPECT_THAT([&] { graph.input("huge", kF32, {1 << 16, 1 << 16}); }, refusal("limit"));
}

TEST(Session, NamesMistakesInTheInputs) {
  Graph graph;
  graph.output(
      "y", graph.apply("Add", {graph.input("a", kF32, {"rows", 2}), graph.input("b", kF32, {"n"})},
                       {}, "sum"));
  Session session(graph);
  const Array a = noise({3, 2}, 1), b = noise({2}, 2);
  const auto expect_refusal = [&](const Feeds& feeds, const char* text) {
    EXPECT_THAT([&] { session.run(feeds); }, ThrowsMessage<InputError>(HasSubstr(text)));
  };
  expect_refusal({{"a", a}}, "also needs b");
  expect_refusal({{"a", a}, {"c", b}}, "its inputs are a, b");
  expect_refusal({{"a", a.copy_as(Type::Float64)}, {"b", b}}, "float64");
  expect_refusal({{"a", noise({3, 4}, 1)}, {"b", b}}, "[3, 4]");
  const Feeds unfitting{{"a", a}, {"b", noise({5}, 1)}};
  EXPECT_THAT([&] { session.run(unfitting); }, ThrowsMessage<ModelError>(HasSubstr("sum (Add)")));
  EXPECT_EQ(session.run({{"a", a}, {"b", b}})["y"].shape(), (Shape{3, 2}));
}

}  // namespace
}  // namespace caper::graph::test

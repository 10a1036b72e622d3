// What planning does. Each fused graph is compared with the same one kept apart by its outputs.
#include <thread>

#include "tests/host/libs/graph/support.hpp"

namespace caper::graph::test {
namespace {

using tensor::Capabilities;
using tensor::Precision;

/// A graph of one input, and a twin in which every value is an output and so can't be fused away.
class Chain {
 public:
  explicit Chain(const Shape& shape)
      : x(graph.input({.name = "x", .type = kF32})), feed_(noise(shape, 99)) {}

  Value operator()(const std::string& name, const Values& inputs, Attributes attributes = {}) {
    return values_.emplace_back(graph.apply(name, inputs, std::move(attributes)));
  }
  Value number(float value) { return graph.constant(Array::scalar(value)); }
  Value weights(const Shape& shape) { return graph.constant(noise(shape, ++seed_)); }

  [[nodiscard]] Result run(const Options& options = {}, const RunOptions& how = {}) const {
    Graph whole = graph;
    whole.output("y", values_.back());
    return Session(whole, options).run({{"x", feed_}}, how);
  }

  /// The operations that it comes to.
  [[nodiscard]] std::vector<std::string> fused() const {
    Graph apart = graph;
    for (std::size_t i = 0; i < values_.size(); ++i) apart.output(std::to_string(i), values_[i]);
    const Result expected = Session(apart).run({{"x", feed_}});
    const Result result = run();
    EXPECT_GT(expected.report.layers.size(), result.report.layers.size());
    EXPECT_THAT(elements(result["y"]), is_near(expected.outputs.back()));
    return operations(result.report);
  }

  Graph graph;
  Value x;

 private:
  Array feed_;
  Values values_;
  unsigned seed_ = 0;
};

Chain perceptron() {
  Chain g({5, 40});
  const Value hidden =
      g("Relu", {g("Add", {g("MatMul", {g.x, g.weights({40, 48})}), g.weights({48})})});
  g("Softmax", {g("MatMul", {g("Tanh", {hidden}), g.weights({48, 7})})});
  return g;
}

TEST(Planning, FoldsConstants) {
  Chain g(Shape{3});
  g("Add", {g.x, g("Exp", {g("Mul", {g.weights({3}), g.number(2)})})});
  EXPECT_THAT(g.fused(), ElementsAre("Add"));
}

TEST(Planning, FusesBiasAndActivation) {
  EXPECT_THAT(perceptron().fused(), ElementsAre("MatMul+Add+Relu", "Tanh", "MatMul", "Softmax"));
}

TEST(Planning, FoldsABatchNormIntoItsConvolution) {
  Chain g({1, 3, 6, 6});
  const Value variance = g.graph.constant(floats({1, 2, 3, 4}, {4}));
  g("Relu", {g("BatchNormalization", {g("Conv", {g.x, g.weights({4, 3, 3, 3})}), g.weights({4}),
                                      g.weights({4}), g.weights({4}), variance})});
  EXPECT_THAT(g.fused(), ElementsAre("Conv+BatchNormalization+Relu"));
}

TEST(Planning, GivesADepthwiseConvolutionToTheVectorUnitIfTheCardCanDoThat) {
  Chain g({1, 24, 9, 9});
  g("Conv", {g.x, g.weights({24, 1, 3, 3}), g.weights({24})}, {{"group", 24}});
  Options without;
  without.accelerator.capabilities =
      Capabilities::everything().without(tensor::Feature::DepthwiseConvolution);
  const Result on_vector_unit = g.run(), on_array = g.run(without);
  EXPECT_THAT(on_vector_unit.report.layers, ElementsAre(Field(&Layer::place, "tensor")));
  EXPECT_THAT(on_array.report.layers, ElementsAre(Field(&Layer::place, "tensor")));
  EXPECT_LT(4 * on_vector_unit.report.cycles, on_array.report.cycles);
  EXPECT_EQ(elements(on_vector_unit["y"]), elements(on_array["y"]));
}

TEST(Planning, FusesALayerNormThatIsSpeltOut) {
  Chain g({3, 20});
  const Value last = integers(g.graph, {-1});
  const Value centred = g("Sub", {g.x, g("ReduceMean", {g.x, last})});
  const Value variance = g("ReduceMean", {g("Pow", {centred, g.number(2)}), last});
  const Value normal = g("Div", {centred, g("Sqrt", {g("Add", {variance, g.number(1e-3F)})})});
  g("Add", {g("Mul", {normal, g.weights({20})}), g.weights({20})});
  EXPECT_THAT(g.fused(), ElementsAre(HasSubstr("LayerNorm")));
}

TEST(Planning, FusesAGeluThatIsSpeltOut) {
  Chain g(Shape{50});
  const Value share = g("Add", {g("Erf", {g("Div", {g.x, g.number(1.41421356F)})}), g.number(1)});
  g("Mul", {g("Mul", {g.x, share}), g.number(0.5F)});
  EXPECT_THAT(g.fused(), ElementsAre(HasSubstr("Gelu")));
}

TEST(Planning, FusesAttention) {
  Chain g({2, 3, 5, 8});
  const Value keys = g("Transpose", {g.x}, {{"perm", Shape{0, 1, 3, 2}}});
  const Value scores = g("Div", {g("MatMul", {g.x, keys}), g.number(3)});
  g("MatMul", {g("Softmax", {g("Add", {scores, g.weights({2, 1, 1, 5})})}), g.x});
  EXPECT_THAT(g.fused(), ElementsAre("Attention"));
}

TEST(Planning, ReusesIntermediateMemoryAndSubmitsOneList) {
  Chain g({64, 64});
  Value x = g.x;
  for (int layer = 0; layer < 20; ++layer) x = g("Tanh", {g("MatMul", {x, g.weights({64, 64})})});
  const Report report = g.run().report;
  constexpr std::int64_t kBytes = std::int64_t{64} * 64 * 4;
  EXPECT_EQ(report.bytes_without_reuse, 39 * kBytes);
  EXPECT_EQ(report.intermediate_bytes, 2 * kBytes);
  EXPECT_EQ(report.lists, 1);
}

TEST(Planning, RunsOnTheHostWhatTheCardLacks) {
  const Chain g = perceptron();
  const Capabilities fewer = Capabilities::everything().without(tensor::Feature::Tanh);
  const Result result = g.run({.accelerator = {.capabilities = fewer}});
  EXPECT_THAT(elements(result["y"]), is_near(g.run()["y"]));
  EXPECT_EQ(result.report.lists, 2);
  const auto at = [](const char* place) { return Field(&Layer::place, place); };
  ASSERT_THAT(result.report.layers,
              ElementsAre(at("tensor"), at("host"), at("tensor"), at("tensor")));
  EXPECT_THAT(result.report.layers[1].why_host, HasSubstr("tanh"));
}

TEST(Planning, LayersAddUpToTheRun) {
  const Chain g = perceptron();
  const Report apart = g.run({}, {.measure_layers = true}).report;
  std::uint64_t cycles = 0;
  std::uint64_t bytes = 0;
  for (const Layer& layer : apart.layers) {
    cycles += layer.cycles;
    bytes += layer.bytes;
  }
  EXPECT_EQ(cycles, apart.cycles);
  EXPECT_EQ(bytes, apart.bytes_read + apart.bytes_written);
  EXPECT_GE(apart.layers[0].bytes, 4 * (5 * 40 + 40 * 48 + 48 + 5 * 48));
  // Float32 takes four passes through the 256 cells.
  EXPECT_NEAR(apart.layers[0].utilisation * 256 * static_cast<double>(apart.layers[0].cycles),
              4 * 5 * 40 * 48, 1);
}

TEST(Planning, NarrowerPrecisionsAreCloseAndMoveFewerBytes) {
  const Chain g = perceptron();
  Result wider = g.run();
  const Array exact = wider["y"];
  for (const auto& [precision, tolerance] :
       {std::pair{Precision::BFloat16, 0.01F}, {Precision::Int8, 0.1F}}) {
    const Result result = g.run({.precision = precision});
    EXPECT_THAT(elements(result["y"]), is_near(exact, tolerance));
    EXPECT_NE(elements(result["y"]), elements(exact));
    EXPECT_LT(result.report.bytes_read, wider.report.bytes_read);
    wider = result;
  }
}

TEST(Planning, APrecisionThatTheCardLacksIsNeverQuietlyAnother) {
  const Chain g = perceptron();
  const tensor::Options telum{.capabilities = Capabilities::telum_1()};
  EXPECT_EQ(g.run({telum, Precision::Float32}).report.layers[0].place, "host");
  const Options int8{telum, Precision::Int8};
  EXPECT_THAT([&] { return g.run(int8); }, ThrowsMessage<OpenError>(HasSubstr("int8")));
}

TEST(Planning, TheRtlAndItsTwinMakeTheSameSplitAndBits) {
  // By its path, since a sanitised tree borrows its RTL from another.
  const std::string module = BUILTIN_AFUS "/tensor-rtl.afu";
  const Chain g = perceptron();
  const Result rtl = g.run({.accelerator = {.afu = module}});
  const Result twin = g.run({.accelerator = {.capabilities = Capabilities::tensor_rtl()}});
  EXPECT_EQ(elements(rtl["y"]), elements(twin["y"]));
  EXPECT_EQ(rtl.report.layers[0].place, "tensor-rtl.afu");
  EXPECT_EQ(tensor::Accelerator({.afu = module}).capabilities().features(),
            Capabilities::tensor_rtl().features());
}

Graph reshaping() {
  Graph graph;
  const Value x = graph.apply("Relu", {graph.input("x", kF32, {"count"})});
  const Value matrix = graph.apply("Reshape", {x, graph.input("shape", Type::Int64, {2})});
  graph.output("y", graph.apply("ReduceSum", {matrix, integers(graph, {1})}));
  return graph;
}

TEST(Session, PlansAgainWhenAShapeOrWhatDecidesOneChanges) {
  Session session(reshaping());
  // More than it keeps plans for, and each of them twice.
  for (int run = 0; run < 80; ++run) {
    const std::int64_t count = run / 2 % 20 + 1;
    const Shape shape = run % 2 == 0 ? Shape{2, count} : Shape{count, 2};
    const Array ones =
        floats(std::vector<float>(static_cast<std::size_t>(2 * count), 1), {2 * count});
    const Array y = session.run({{"x", ones}, {"shape", Array(shape, {2})}})["y"];
    EXPECT_EQ(y.shape(), (Shape{shape[0], 1}));
    EXPECT_THAT(elements(y), Each(static_cast<float>(shape[1])));
  }
}

TEST(Session, ThreadsTakeTurns) {
  Session session(reshaping());
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    threads.emplace_back([&session, value] {
      const Feeds feeds{{"x", floats({value, value}, {2})}, {"shape", Array(Shape{1, 2}, {2})}};
      for (int run = 0; run < 20; ++run)
        EXPECT_THAT(elements(session.run(feeds)["y"]), ElementsAre(2 * value));
    });
  }
}

}  // namespace
}  // namespace caper::graph::test

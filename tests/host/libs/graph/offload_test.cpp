#include "tests/host/libs/graph/support.hpp"

namespace caper::graph::test {
namespace {

/// Multiplies on the host, at a cycle for each row, and is wrong by `error` in its last element.
class Multiplier : public Unit {
 public:
  explicit Multiplier(float error) : error_(error) {}

  bool accepts(const Task& task) override { return task.outputs[0].shape[0] > 1; }
  std::vector<Array> run(const Task& task, const std::vector<Array>& inputs) override {
    const Array out(kF32, task.outputs[0].shape);
    tensor::Accelerator().run(tensor::matmul(inputs[0].tensor(), inputs[1].tensor(), out.tensor()));
    out.values<float>().back() += error_;
    counts_.cycles += static_cast<std::uint64_t>(out.shape()[0]);
    return {out};
  }
  [[nodiscard]] std::string place() const override { return "mine"; }
  [[nodiscard]] Statistics statistics() const override { return counts_; }

 private:
  float error_;
  Statistics counts_;
};

Graph dense_layer(float error) {
  Graph graph;
  const Values inputs{graph.input("x", kF32, {"rows", 2}),
                      graph.constant(floats({1, 2, 3, 4}, {2, 2}))};
  graph.output("y", graph.apply("Gemm", inputs, {{"transB", 1}}, "dense"));
  const Offload choice{.unit = std::make_shared<Multiplier>(error), .operations = {"Dense"}};
  EXPECT_EQ(offload(graph, choice), 1U);
  return graph;
}

TEST(Offload, AUnitTakesTheShapesThatItAcceptsEvenInANestedGraph) {
  Graph outer;
  outer.output("y", outer.apply(dense_layer(0), {outer.input("x", kF32, {"rows", 2})}));
  Session session(std::move(outer));
  const Result taken = session.run({{"x", floats({1, 0, 1, 1}, {2, 2})}});
  EXPECT_THAT(elements(taken["y"]), ElementsAre(1, 3, 3, 7));
  EXPECT_THAT(taken.report.layers, ElementsAre(Field(&Layer::place, "mine")));
  EXPECT_EQ(taken.report.cycles, 2U);
  const Result declined = session.run({{"x", floats({1, 1}, {1, 2})}});
  EXPECT_THAT(elements(declined["y"]), ElementsAre(3, 7));
  EXPECT_THAT(declined.report.layers, ElementsAre(Field(&Layer::place, "tensor")));
}

TEST(Offload, AMismatchNamesTheLayerTheElementAndBothValues) {
  Session session(dense_layer(0.5));
  EXPECT_THAT([&] { session.run({{"x", floats({1, 0, 1, 1}, {2, 2})}}); },
              ThrowsMessage<MismatchError>(HasSubstr(
                  "dense (Dense) on mine: element [1, 1] is 7.5, and the reference has 7;")));
}

}  // namespace
}  // namespace caper::graph::test

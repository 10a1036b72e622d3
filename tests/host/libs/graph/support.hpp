#pragma once

#include <gmock/gmock.h>

#include <caper/graph.hpp>
#include <random>

namespace caper::graph::test {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

inline constexpr Type kF32 = Type::Float32;

inline Array floats(const std::vector<float>& values, const Shape& shape) {
  return {values, shape};
}

/// From -1 to 1, and the same for the same seed.
inline Array noise(const Shape& shape, unsigned seed) {
  std::mt19937 generator(seed);
  Array array(kF32, shape);
  for (float& each : array.values<float>())
    each = std::uniform_real_distribution(-1.F, 1.F)(generator);
  return array;
}

inline Value integers(Graph& graph, const Shape& values) {
  return graph.constant(Array(values, {values.size()}));
}

inline std::vector<float> elements(const Array& array) {
  const Array copy = array.copy_as(kF32);
  return {copy.values<float>().begin(), copy.values<float>().end()};
}

inline auto is_near(const Array& expected, float tolerance = 1e-4F) {
  return ::testing::Pointwise(::testing::FloatNear(tolerance), elements(expected));
}

inline std::vector<std::string> operations(const Report& report) {
  std::vector<std::string> names;
  names.reserve(report.layers.size());
  for (const Layer& layer : report.layers) names.push_back(layer.operation);
  return names;
}

/// A plugin of one input, whose output is like it.
class Lambda : public Operator {
 public:
  using Body = std::function<void(const Array& in, const Array& out)>;

  explicit Lambda(Body body) : body_(std::move(body)) {}

  [[nodiscard]] std::string name() const override { return "Lambda"; }
  [[nodiscard]] std::vector<Spec> infer(const std::vector<Spec>& inputs) const override {
    return {inputs.at(0)};
  }
  void run(const std::vector<Array>& inputs, const std::vector<Array>& outputs) override {
    body_(inputs[0], outputs[0]);
  }

 private:
  Body body_;
};

inline std::shared_ptr<Operator> negation() {
  return std::make_shared<Lambda>([](const Array& in, const Array& out) {
    std::ranges::transform(in.values<const float>(), out.values<float>().begin(), std::negate());
  });
}

}  // namespace caper::graph::test

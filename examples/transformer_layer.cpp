// One transformer layer, from all three kinds of operator: native ones, a plugin, and graphs of
// both. It prints what ran where, and checks the result against plain loops.
//
//   ./transformer_layer
//   caper run --afu tensor-rtl -- ./transformer_layer
#include <algorithm>
#include <caper/graph.hpp>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>

namespace {

using namespace caper::graph;
using Matrix = std::vector<float>;

constexpr std::size_t kTokens = 10, kHeads = 4, kHeadWidth = 16;
constexpr std::size_t kWidth = kHeads * kHeadWidth, kHidden = 4 * kWidth;

/// An activation that the accelerator doesn't have, as host code.
class SquaredRelu : public Operator {
 public:
  static float of(float x) { return x > 0 ? x * x : 0; }

  [[nodiscard]] std::string name() const override { return "SquaredRelu"; }
  [[nodiscard]] std::vector<Spec> infer(const std::vector<Spec>& inputs) const override {
    return {inputs.at(0)};
  }
  void run(const std::vector<Array>& inputs, const std::vector<Array>& outputs) override {
    std::ranges::transform(inputs[0].values<const float>(), outputs[0].values<float>().begin(), of);
  }
};

Matrix random_matrix(std::size_t rows, std::size_t columns, float bound = 0.1F) {
  static std::minstd_rand generator;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run is the same.
  Matrix matrix(rows * columns);
  for (float& each : matrix) each = std::uniform_real_distribution(-bound, bound)(generator);
  return matrix;
}

struct Weights {
  Matrix query = random_matrix(kWidth, kWidth), key = random_matrix(kWidth, kWidth),
         value = random_matrix(kWidth, kWidth), mix = random_matrix(kWidth, kWidth),
         up = random_matrix(kWidth, kHidden), down = random_matrix(kHidden, kWidth);
};

Value project(Graph& graph, Value x, const Matrix& weights, std::size_t columns, const char* name) {
  const Value constant = graph.constant(Array(weights, {weights.size() / columns, columns}));
  return graph.apply("MatMul", {x, constant}, {}, name);
}

Graph attention(const Weights& weights) {
  Graph graph;
  const Value x = graph.input("x", Type::Float32, {"tokens", kWidth});
  const auto reshape = [&](Value value, const Shape& shape) {
    return graph.apply("Reshape", {value, graph.constant(Array(shape, {shape.size()}))});
  };
  const auto heads = [&](const Matrix& matrix, const char* name, const Shape& order) {
    const Value split = reshape(project(graph, x, matrix, kWidth, name), {-1, kHeads, kHeadWidth});
    return graph.apply("Transpose", {split}, {{"perm", order}});
  };
  const Value scores = graph.apply(
      "MatMul", {heads(weights.query, "query", {1, 0, 2}), heads(weights.key, "key", {1, 2, 0})});
  const Value root = graph.constant(Array::scalar(std::sqrt(float{kHeadWidth})));
  const Value shares = graph.apply("Softmax", {graph.apply("Div", {scores, root})});
  const Value seen =
      graph.apply("MatMul", {shares, heads(weights.value, "value", {1, 0, 2})}, {}, "heads");
  const Value joined =
      reshape(graph.apply("Transpose", {seen}, {{"perm", Shape{1, 0, 2}}}), {-1, kWidth});
  graph.output("y", project(graph, joined, weights.mix, kWidth, "mix"));
  return graph;
}

Graph feed_forward(const Weights& weights) {
  Graph graph;
  const Value x = graph.input("x", Type::Float32, {"tokens", kWidth});
  const Value hidden = graph.apply(std::make_shared<SquaredRelu>(),
                                   {project(graph, x, weights.up, kHidden, "up")}, "activation");
  graph.output("y", project(graph, hidden, weights.down, kWidth, "down"));
  return graph;
}

Graph layer(const Weights& weights) {
  Graph graph;
  Value x = graph.input("x", Type::Float32, {"tokens", kWidth});
  const Value ones = graph.constant(Array(Matrix(kWidth, 1), {kWidth}));
  const auto add = [&](const Graph& block, const std::string& name) {
    const Value normal = graph.apply("LayerNormalization", {x, ones}, {}, name + "/norm");
    x = graph.apply("Add", {graph.apply(block, {normal}, name), x}, {}, name + "/residual");
  };
  add(attention(weights), "attention");
  add(feed_forward(weights), "feed_forward");
  graph.output("y", x);
  return graph;
}

Matrix times(const Matrix& a, const Matrix& b, Matrix sums) {
  const std::size_t depth = a.size() / kTokens, columns = b.size() / depth;
  sums.resize(kTokens * columns);
  for (std::size_t at = 0; at < sums.size(); ++at) {
    for (std::size_t k = 0; k < depth; ++k)
      sums[at] += a[at / columns * depth + k] * b[k * columns + at % columns];
  }
  return sums;
}

Matrix normalised(Matrix x) {
  for (auto row = x.begin(); row != x.end(); row += kWidth) {
    const float mean = std::accumulate(row, row + kWidth, 0.0F) / kWidth;
    for (float& each : std::span(row, kWidth)) each -= mean;
    const float deviation =
        std::sqrt(std::inner_product(row, row + kWidth, row, 0.0F) / kWidth + 1e-5F);
    for (float& each : std::span(row, kWidth)) each /= deviation;
  }
  return x;
}

Matrix by_loops(const Weights& weights, const Matrix& x) {
  const Matrix normal = normalised(x);
  const Matrix queries = times(normal, weights.query, {}), keys = times(normal, weights.key, {}),
               values = times(normal, weights.value, {});
  Matrix seen(x.size());
  for (std::size_t at = 0; at < seen.size(); at += kHeadWidth) {
    float total = 0;
    for (std::size_t other = at % kWidth; other < seen.size(); other += kWidth) {
      float score = 0;
      for (std::size_t i = 0; i < kHeadWidth; ++i) score += queries[at + i] * keys[other + i];
      const float share = std::exp(score / std::sqrt(float{kHeadWidth}));
      total += share;
      for (std::size_t i = 0; i < kHeadWidth; ++i) seen[at + i] += share * values[other + i];
    }
    for (std::size_t i = 0; i < kHeadWidth; ++i) seen[at + i] /= total;
  }
  const Matrix attended = times(seen, weights.mix, x);
  Matrix hidden = times(normalised(attended), weights.up, {});
  std::ranges::transform(hidden, hidden.begin(), SquaredRelu::of);
  return times(hidden, weights.down, attended);
}

}  // namespace

int main() try {
  const Weights weights;
  const Matrix x = random_matrix(kTokens, kWidth, 1);
  Session session(layer(weights));
  const Result result = session.run(
      {{"x", Array::borrow(x.data(), Type::Float32, {kTokens, kWidth})}}, {.measure_layers = true});
  for (const Layer& step : result.report.layers) {
    std::printf("%-26s %-20s %-10s %6ju cycles\n", step.name.c_str(), step.operation.c_str(),
                step.place.c_str(), std::uintmax_t{step.cycles});
  }

  const float tolerance = session.precision() == caper::tensor::Precision::Float32 ? 1e-4F : 2e-2F;
  const bool right = std::ranges::equal(
      result["y"].values<const float>(), by_loops(weights, x),
      [&](float actual, float expected) { return std::abs(actual - expected) <= tolerance; });
  std::printf("the accelerator took a modelled %s: %s\n", result.report.latency().c_str(),
              right ? "correct" : "WRONG");
  return right ? 0 : 1;
} catch (const caper::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

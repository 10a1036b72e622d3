// ONNX-ML's linear models and support vector machines, whose products go to the tensor card.
#include <cmath>
#include <numeric>

#include "host/libs/onnx/machine_learning.hpp"

namespace caper::onnx::detail {
namespace {

using Reals = std::vector<double>;

Reals reals_in(const Node& node, std::string_view name) {
  return attribute_or(node, name, Reals());
}

std::size_t row_length(std::string_view what, const Reals& values, std::size_t rows) {
  if (rows == 0 || values.empty() || values.size() % rows != 0)
    refuse("its {} {} don't make {} rows", values.size(), what, rows);
  return values.size() / rows;
}

graph::Value constant_reals(Node& node, const Reals& values, Shape shape,
                            Type type = Type::Float32) {
  return node.graph.constant(Array(values, std::move(shape)).copy_as(type));
}

graph::Value float_rows(Node& node) {
  return as_rows(node, cast_to(node, node.inputs[0], Type::Float32));
}

/// `weights` has a row for each of the `intercepts`.
graph::Value affine(Node& node, graph::Value x, const Reals& weights, const Reals& intercepts,
                    Type type = Type::Float32) {
  const std::size_t rows = intercepts.size();
  return node.apply(
      "Gemm",
      {x, constant_reals(node, weights, {rows, row_length("coefficients", weights, rows)}, type),
       constant_reals(node, intercepts, {rows}, type)},
      {{"transB", 1}});
}

graph::Value post_transformed(Node& node, graph::Value scores) {
  const auto transform = attribute_or<std::string>(node, "post_transform", "NONE");
  if (transform == "NONE") return scores;
  if (transform != "LOGISTIC" && transform != "SOFTMAX")
    refuse("the post_transform {} is not supported", transform);
  return node.apply(transform == "LOGISTIC" ? "Sigmoid" : "Softmax", {scores});
}

/// One score of two classes stands for both.
graph::Value with_negation(Node& node, graph::Value score) {
  return node.apply("Concat", {node.apply("Neg", {score}), score}, {{"axis", 1}});
}

class ClassLabels {
 public:
  explicit ClassLabels(const Node& node)
      : numbers_(attribute_or(node, "classlabels_ints", Shape())) {
    if (numbers_.empty()) refuse("it needs just one list of labels");
  }

  [[nodiscard]] std::size_t size() const { return numbers_.size(); }

  /// A classifier's outputs, from the index of each row's class.
  NodeOutputs outputs(Node& node, graph::Value index, graph::Value scores) const {
    return {{node.apply("Gather", {node.list(numbers_), index}), post_transformed(node, scores)}};
  }
  NodeOutputs outputs(Node& node, graph::Value scores) const {
    return outputs(node, node.apply("ArgMax", {scores}, {{"axis", 1}, {"keepdims", 0}}), scores);
  }

 private:
  std::vector<Index> numbers_;
};

/// exp(-gamma |x - v|^2), with the square expanded so that its work is a product.
graph::Value radial_kernel(Node& node, Reals vectors, std::size_t count, double gamma) {
  const std::size_t width = vectors.size() / count;
  // The terms of the square nearly cancel, which measuring from the vectors' mean lessens.
  Reals centre(width), terms(count);
  for (std::size_t i = 0; i < vectors.size(); ++i)
    centre[i % width] += vectors[i] / static_cast<double>(count);
  for (double& value : centre) value = static_cast<float>(value);
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    const double moved = vectors[i] - centre[i % width];
    terms[i / width] -= gamma * moved * moved;
    vectors[i] = 2 * gamma * moved;
  }
  // Past this, float32 would lose more than two digits, so the host works in doubles.
  constexpr double kLargestTerm = 100;
  const Type type = -std::ranges::min(terms) > kLargestTerm ? Type::Float64 : Type::Float32;
  const graph::Value x = node.apply(
      "Sub", {cast_to(node, float_rows(node), type), constant_reals(node, centre, {width}, type)});
  const graph::Value own =
      node.apply("Mul", {node.apply("ReduceSumSquare", {x, node.list<Index>({1})}),
                         constant_reals(node, {gamma}, {}, type)});
  return node.apply("Exp",
                    {cast_to(node, node.apply("Sub", {affine(node, x, vectors, terms, type), own}),
                             Type::Float32)});
}

/// [rows, support vectors]
graph::Value kernel_values(Node& node, std::size_t count) {
  Reals vectors = reals_in(node, "support_vectors");
  row_length("support_vectors", vectors, count);
  const auto kind = attribute_or<std::string>(node, "kernel_type", "LINEAR");
  if (kind == "LINEAR") return affine(node, float_rows(node), vectors, Reals(count));
  const Reals parameters = attribute_or(node, "kernel_params", Reals(3));
  if (parameters.size() != 3) refuse("its kernel_params must be gamma, coef0 and the degree");
  if (kind == "RBF") return radial_kernel(node, std::move(vectors), count, parameters[0]);
  if (kind != "POLY" && kind != "SIGMOID") refuse("there is no kernel_type {}", kind);
  for (double& value : vectors) value *= parameters[0];
  const graph::Value products =
      affine(node, float_rows(node), vectors, Reals(count, parameters[1]));
  if (kind == "SIGMOID") return node.apply("Tanh", {products});
  return node.apply("Pow", {products, constant_reals(node, {parameters[2]}, {})});
}

/// From the decisions between each pair of classes, to the class with the most votes and, with
/// Platt's parameters, each class's probability.
class PairwiseOperator final : public graph::Operator {
 public:
  PairwiseOperator(std::size_t classes, Reals slopes, Reals offsets)
      : classes_(classes), slopes_(std::move(slopes)), offsets_(std::move(offsets)) {}

  [[nodiscard]] std::string name() const override { return "SVMClassifier"; }
  [[nodiscard]] std::vector<graph::Spec> infer(
      const std::vector<graph::Spec>& inputs) const override {
    const Index rows = inputs.at(0).shape.at(0);
    if (slopes_.empty()) return {{Type::Int64, {rows}}};
    return {{Type::Int64, {rows}}, {Type::Float32, {rows, classes_}}};
  }

  void run(const std::vector<Array>& inputs, const std::vector<Array>& outputs) override {
    constexpr double kLeastOdds = 1e-7;
    const float* decision = inputs[0].values<float>().data();
    float* probabilities = slopes_.empty() ? nullptr : outputs[1].values<float>().data();
    Reals wins(classes_ * classes_);
    for (Index& winner : outputs[0].values<Index>()) {
      std::vector<int> votes(classes_);
      for (std::size_t i = 0, pair = 0; i < classes_; ++i) {
        for (std::size_t j = i + 1; j < classes_; ++j, ++pair, ++decision) {
          ++votes[*decision > 0 ? i : j];
          if (slopes_.empty()) continue;
          const double chance = 1 / (1 + std::exp(*decision * slopes_[pair] + offsets_[pair]));
          wins[i * classes_ + j] = std::clamp(chance, kLeastOdds, 1 - kLeastOdds);
          wins[j * classes_ + i] = 1 - wins[i * classes_ + j];
        }
      }
      winner = std::ranges::max_element(votes) - votes.begin();
      if (!slopes_.empty()) probabilities = std::ranges::copy(coupled(wins), probabilities).out;
    }
  }

 private:
  /// Wu, Lin and Weng's second method, which minimises p'Qp. It stops when scikit-learn does,
  /// since that is too early for a more exact answer to agree.
  [[nodiscard]] Reals coupled(const Reals& wins) const {
    const std::size_t k = classes_;
    Reals q(k * k), p(k, 1 / static_cast<double>(k));
    for (std::size_t i = 0; i < k; ++i) {
      for (std::size_t j = 0; j < k; ++j) {
        q[i * k + j] -= wins[j * k + i] * wins[i * k + j];
        q[i * k + i] += wins[j * k + i] * wins[j * k + i];
      }
    }
    Reals gaps(k);
    const auto measure_gaps = [&] {
      for (std::size_t i = 0; i < k; ++i)
        gaps[i] = std::inner_product(p.begin(), p.end(), &q[i * k], 0.0);
      const double objective = std::inner_product(p.begin(), p.end(), gaps.begin(), 0.0);
      for (double& gap : gaps) gap = objective - gap;
    };
    const auto is_wide = [&](double gap) {
      return std::abs(gap) >= 0.005 / static_cast<double>(k);
    };
    measure_gaps();
    for (std::size_t round = 0;
         round < std::max<std::size_t>(100, k) && std::ranges::any_of(gaps, is_wide); ++round) {
      for (std::size_t i = 0; i < k; ++i) {
        const double step = gaps[i] / q[i * k + i];
        p[i] += step;
        for (double& share : p) share /= 1 + step;
        measure_gaps();
      }
    }
    return p;
  }

  std::size_t classes_;
  Reals slopes_;
  Reals offsets_;
};

/// A row for each pair of classes, which weighs the support vectors of those two. The file has a
/// row for each of a vector's rival classes instead.
Reals pair_weights(const Reals& coefficients, const Shape& counts, std::size_t vectors) {
  const std::size_t classes = counts.size();
  if (coefficients.size() != (classes - 1) * vectors)
    refuse("it needs {} coefficients for each support vector", classes - 1);
  const std::size_t size = classes * (classes - 1) / 2 * vectors;
  graph::detail::require_memory(static_cast<Index>(size * sizeof(double)), "it");
  std::vector<std::size_t> starts{0};
  for (const Index count : counts)
    starts.push_back(starts.back() + static_cast<std::size_t>(count));
  Reals weights(size);
  for (std::size_t i = 0, row = 0; i < classes; ++i) {
    for (std::size_t j = i + 1; j < classes; ++j, row += vectors) {
      for (std::size_t v = starts[i]; v < starts[i + 1]; ++v)
        weights[row + v] = coefficients[(j - 1) * vectors + v];
      for (std::size_t v = starts[j]; v < starts[j + 1]; ++v)
        weights[row + v] = coefficients[i * vectors + v];
    }
  }
  return weights;
}

std::size_t count_within(std::string_view what, Index count, const Reals& coefficients) {
  if (count < 0 || count > std::ssize(coefficients))
    refuse("it has {} {}, but {} coefficients", count, what, coefficients.size());
  return static_cast<std::size_t>(count);
}

}  // namespace

NodeOutputs apply_linear_classifier(Node& node) {
  const ClassLabels labels(node);
  const Reals intercepts = attribute_or(node, "intercepts", Reals(labels.size()));
  const graph::Value scores =
      affine(node, float_rows(node), reals_in(node, "coefficients"), intercepts);
  if (intercepts.size() == 1 && labels.size() == 2)
    return labels.outputs(node, with_negation(node, scores));
  if (intercepts.size() != labels.size())
    refuse("it has {} labels, but {} intercepts", labels.size(), intercepts.size());
  return labels.outputs(node, scores);
}

NodeOutputs apply_linear_regressor(Node& node) {
  const Reals coefficients = reals_in(node, "coefficients");
  const std::size_t targets =
      count_within("targets", attribute_or<Index>(node, "targets", 1), coefficients);
  const Reals intercepts = attribute_or(node, "intercepts", Reals(targets));
  if (intercepts.size() != targets)
    refuse("it has {} targets, but {} intercepts", targets, intercepts.size());
  return {{post_transformed(node, affine(node, float_rows(node), coefficients, intercepts))}};
}

NodeOutputs apply_svm_classifier(Node& node) {
  const ClassLabels labels(node);
  const std::size_t classes = labels.size();
  const Reals coefficients = reals_in(node, "coefficients"), rho = reals_in(node, "rho");
  const Shape counts = attribute_or(node, "vectors_per_class", Shape());
  std::size_t vectors = 0;
  for (const Index count : counts) vectors += count_within("support vectors", count, coefficients);
  if (rho.empty()) refuse("it has no rho");
  if (vectors == 0)
    return labels.outputs(node,
                          affine(node, float_rows(node), coefficients, Reals(classes, rho[0])));

  const Reals slopes = reals_in(node, "prob_a"), offsets = reals_in(node, "prob_b");
  if (counts.size() != classes || rho.size() != classes * (classes - 1) / 2 ||
      slopes.size() != offsets.size() || (!slopes.empty() && slopes.size() != rho.size())) {
    refuse("its vectors_per_class, rho, prob_a or prob_b don't suit {} classes", classes);
  }
  const graph::Value decisions =
      affine(node, kernel_values(node, vectors), pair_weights(coefficients, counts, vectors), rho);
  const graph::Values decided =
      node.graph.apply_many(std::make_shared<PairwiseOperator>(classes, slopes, offsets),
                            {decisions}, slopes.empty() ? 1 : 2, node.layer);
  if (!slopes.empty()) return labels.outputs(node, decided[0], decided[1]);
  return labels.outputs(node, decided[0],
                        classes == 2 ? with_negation(node, decisions) : decisions);
}

NodeOutputs apply_svm_regressor(Node& node) {
  const Reals coefficients = reals_in(node, "coefficients"), rho = reals_in(node, "rho");
  const std::size_t vectors =
      count_within("support vectors", attribute_or<Index>(node, "n_supports", 0), coefficients);
  if (rho.size() != 1) refuse("it needs one rho");
  graph::Value y = affine(node, vectors == 0 ? float_rows(node) : kernel_values(node, vectors),
                          coefficients, rho);
  if (attribute_or<Index>(node, "one_class", 0) != 0) {
    const auto scalar = [&](float value) { return node.graph.constant(Array::scalar(value)); };
    y = node.apply("Where", {node.apply("Greater", {y, scalar(0)}), scalar(1), scalar(-1)});
  }
  return {{post_transformed(node, y)}};
}

}  // namespace caper::onnx::detail

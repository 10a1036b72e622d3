// ONNX-ML: trees as a plugin on the forest AFU, and what converters put around them.
#include "host/libs/onnx/machine_learning.hpp"

#include <cmath>

#include "host/libs/forest/from_onnx.hpp"

namespace caper::onnx::detail {
namespace {

class ForestOperator final : public graph::Operator {
 public:
  ForestOperator(std::string name, const forest::Model& model)
      : name_(std::move(name)), model_(model) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::string place() const override { return "forest"; }
  [[nodiscard]] Statistics statistics() const override {
    return scorer_ ? scorer_->statistics() : Statistics();
  }

  void attach(const CardOptions& options) override {
    // Sessions that were made from copies of one graph share it.
    std::call_once(attached_, [&] {
      scorer_ = std::make_unique<forest::Scorer>(model_, forest::Options{.card = options});
    });
  }

  [[nodiscard]] std::vector<graph::Spec> infer(
      const std::vector<graph::Spec>& inputs) const override {
    const Shape& shape = inputs.at(0).shape;
    if (shape.empty() || shape.size() > 2 || shape.back() < model_.features()) {
      throw graph::InputError(name_,
                              fmt::format("it takes rows of at least {} features, not the shape {}",
                                          model_.features(), graph::detail::text_of(shape)));
    }
    const Index rows = shape.size() == 2 ? shape[0] : 1;
    const graph::Spec scores{name_ == "TreeEnsemble" ? inputs[0].type : Type::Float32,
                             {rows, model_.outputs()}};
    if (!model_.is_classifier()) return {scores};
    return {{Type::Int64, {rows}}, scores};
  }

  void run(const std::vector<Array>& inputs, const std::vector<Array>& outputs) override {
    attach(forest::Options().card);
    const Array x = inputs[0].type() == Type::Float32 || inputs[0].type() == Type::Float64
                        ? inputs[0]
                        : inputs[0].copy_as(Type::Float64);
    const Array scores(Type::Float64, outputs.back().shape());
    const std::span<Index> classes =
        model_.is_classifier() ? outputs[0].values<Index>() : std::span<Index>();
    const Index width = x.shape().back();
    scorer_->score({x.data(), x.type() == Type::Float64, scores.shape()[0], width, width},
                   scores.values<double>(), {.classes = classes});
    for (Index& label : classes) label = model_.classes().at(static_cast<std::size_t>(label));
    graph::detail::copy_elements(graph::detail::View::of(scores),
                                 graph::detail::View::of(outputs.back()));
  }

 private:
  std::string name_;
  forest::Model model_;
  std::once_flag attached_;
  std::unique_ptr<forest::Scorer> scorer_;
};

NodeOutputs apply_trees(Node& node) {
  const forest::Model model = [&] {
    try {
      return forest::model_from(node.proto);
    } catch (const forest::ModelError& error) {
      refuse("{}", error.cause());
    }
  }();
  return {node.graph.apply_many(std::make_shared<ForestOperator>(node.proto.op_type(), model),
                                node.inputs, node.outputs, node.layer)};
}

NodeOutputs apply_scaler(Node& node) {
  const graph::Value x = cast_to(node, node.inputs[0], Type::Float32);
  const auto vector = [&](std::string_view name, double otherwise) {
    const auto values = attribute_or(node, name, std::vector{otherwise});
    return node.graph.constant(Array(values, {values.size()}).copy_as(Type::Float32));
  };
  const graph::Value moved = node.apply("Sub", {x, vector("offset", 0)});
  return {{node.apply("Mul", {moved, vector("scale", 1)})}};
}

/// A row whose divisor is 0 stays as it is.
NodeOutputs apply_normaliser(Node& node) {
  const graph::Value x = cast_to(node, node.inputs[0], Type::Float32);
  const auto norm = attribute_or<std::string>(node, "norm", "MAX");
  if (norm != "MAX" && norm != "L1" && norm != "L2") refuse("there is no norm {}", norm);
  const graph::Value size =
      node.apply(norm == "MAX" ? "ReduceMax" : "Reduce" + norm, {x, node.list<Index>({-1})});
  const graph::Value none = node.apply("Equal", {size, node.graph.constant(Array::scalar(0.0F))});
  return {{node.apply("Where", {none, x, node.apply("Div", {x, size})})}};
}

NodeOutputs apply_imputer(Node& node) {
  const graph::Value x = node.inputs[0];
  const auto like_x = [&](const Array& array) {
    return node.apply("CastLike", {node.graph.constant(array), x});
  };
  const auto floats = attribute_or(node, "imputed_value_floats", std::vector<double>());
  const std::vector<Index> integers = attribute_or(node, "imputed_value_int64s", Shape());
  if (floats.empty() == integers.empty()) refuse("it needs just one list of imputed values");
  if (floats.empty()) {
    const Array absent = Array::scalar(attribute_or<Index>(node, "replaced_value_int64", 0));
    return {{node.apply("Where", {node.apply("Equal", {x, like_x(absent)}),
                                  like_x(Array(integers, {integers.size()})), x})}};
  }
  const double absent = attribute_or(node, "replaced_value_float", 0.0);
  const graph::Value missing = std::isnan(absent)
                                   ? node.apply("IsNaN", {x})
                                   : node.apply("Equal", {x, like_x(Array::scalar(absent))});
  return {{node.apply("Where", {missing, like_x(Array(floats, {floats.size()})), x})}};
}

/// Along the last axis.
NodeOutputs apply_extractor(Node& node) {
  return {{node.apply("Gather",
                      {as_rows(node, node.inputs[0]),
                       node.apply("Reshape", {node.inputs[1], node.list<Index>({-1})})},
                      {{"axis", -1}})}};
}

NodeOutputs apply_zip_map(Node& node) {
  Labels labels{true, attribute_or(node, "classlabels_int64s", Shape()),
                attribute_or(node, "classlabels_strings", std::vector<std::string>())};
  if (labels.numbers.empty() == labels.names.empty()) refuse("it needs just one list of labels");
  // A split into one part costs nothing, and refuses any other number of columns.
  const Index count = std::ssize(labels.numbers) + std::ssize(labels.names);
  return {{node.graph.apply("Split", {node.inputs[0], node.list<Index>({count})}, {{"axis", -1}},
                            "the columns for the labels of " + node.layer)},
          std::move(labels)};
}

struct LearningOperator {
  NodeOutputs (*apply)(Node&);
  std::size_t most_outputs = 1;
  std::optional<std::size_t> inputs = 1;  ///< Or any number.
};

const std::map<std::string_view, LearningOperator>& learning_operators() {
  static const std::map<std::string_view, LearningOperator> operators{
      {"ArrayFeatureExtractor", {apply_extractor, 1, 2}},
      {"Binarizer", {apply_binariser}},
      {"FeatureVectorizer", {apply_vectoriser, 1, std::nullopt}},
      {"Imputer", {apply_imputer}},
      {"LabelEncoder", {apply_label_encoder}},
      {"LinearClassifier", {apply_linear_classifier, 2}},
      {"LinearRegressor", {apply_linear_regressor}},
      {"Normalizer", {apply_normaliser}},
      {"OneHotEncoder", {apply_one_hot_encoder}},
      {"SVMClassifier", {apply_svm_classifier, 2}},
      {"SVMRegressor", {apply_svm_regressor}},
      {"Scaler", {apply_scaler}},
      {"TreeEnsemble", {apply_trees}},
      {"TreeEnsembleClassifier", {apply_trees, 2}},
      {"TreeEnsembleRegressor", {apply_trees}},
      {"ZipMap", {apply_zip_map}}};
  return operators;
}

}  // namespace

bool is_supported_machine_learning(const std::string& operation) {
  return learning_operators().contains(operation);
}

NodeOutputs apply_machine_learning(Node& node) {
  const auto& [apply, most_outputs, inputs] = learning_operators().at(node.proto.op_type());
  const auto given = static_cast<std::size_t>(std::ranges::count_if(
      node.inputs, [](graph::Value input) { return static_cast<bool>(input); }));
  if (const std::size_t wanted = inputs.value_or(node.inputs.size());
      given != wanted || node.inputs.size() != wanted) {
    refuse("it takes {} input(s), and has {}", wanted, given);
  }
  if (node.outputs < 1 || node.outputs > most_outputs)
    refuse("it gives {} output(s), not {}", most_outputs, node.outputs);
  return apply(node);
}

}  // namespace caper::onnx::detail

// ONNX-ML: trees as a plugin on the forest AFU, and what converters put around them.
#include <cmath>

#include "host/libs/forest/from_onnx.hpp"
#include "host/libs/onnx/importer.hpp"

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

template <typename T>
T attribute_or(const Node& node, std::string_view name, T otherwise) {
  if (!node.attributes.contains(name)) return otherwise;
  if (const T* value = graph::detail::attribute_in<T>(node.attributes, name)) return *value;
  refuse("the attribute {} is of the wrong kind", name);
}

NodeOutputs apply_trees(Node& node) {
  const forest::Model model = [&] {
    try {
      return forest::model_from(node.proto);
    } catch (const forest::ModelError& error) {
      refuse("{}", error.cause());
    }
  }();
  NodeOutputs result{
      node.graph.apply_many(std::make_shared<ForestOperator>(node.proto.op_type(), model),
                            node.inputs, node.outputs, node.layer)};
  if (!model.class_names().empty()) result.labels = {.names = model.class_names()};
  return result;
}

graph::Value apply_scaler(Node& node, graph::Value x) {
  const auto vector = [&](std::string_view name, double otherwise) {
    const auto values = attribute_or(node, name, std::vector{otherwise});
    return node.graph.constant(Array(values, {values.size()}).copy_as(Type::Float32));
  };
  const graph::Value moved = node.apply("Sub", {x, vector("offset", 0)});
  return node.apply("Mul", {moved, vector("scale", 1)});
}

/// A row whose divisor is 0 stays as it is.
graph::Value apply_normaliser(Node& node, graph::Value x) {
  const auto norm = attribute_or<std::string>(node, "norm", "MAX");
  if (norm != "MAX" && norm != "L1" && norm != "L2") refuse("there is no norm {}", norm);
  const graph::Value size =
      node.apply(norm == "MAX" ? "ReduceMax" : "Reduce" + norm, {x, node.list<Index>({-1})});
  const graph::Value none = node.apply("Equal", {size, node.graph.constant(Array::scalar(0.0F))});
  return node.apply("Where", {none, x, node.apply("Div", {x, size})});
}

graph::Value apply_imputer(Node& node) {
  const graph::Value x = node.inputs[0];
  const auto like_x = [&](const Array& array) {
    return node.apply("CastLike", {node.graph.constant(array), x});
  };
  const auto floats = attribute_or(node, "imputed_value_floats", std::vector<double>());
  const std::vector<Index> integers = attribute_or(node, "imputed_value_int64s", Shape());
  if (floats.empty() == integers.empty()) refuse("it needs just one list of imputed values");
  if (floats.empty()) {
    const Array absent = Array::scalar(attribute_or<Index>(node, "replaced_value_int64", 0));
    return node.apply("Where", {node.apply("Equal", {x, like_x(absent)}),
                                like_x(Array(integers, {integers.size()})), x});
  }
  const double absent = attribute_or(node, "replaced_value_float", 0.0);
  const graph::Value missing = std::isnan(absent)
                                   ? node.apply("IsNaN", {x})
                                   : node.apply("Equal", {x, like_x(Array::scalar(absent))});
  return node.apply("Where", {missing, like_x(Array(floats, {floats.size()})), x});
}

/// Along the last axis. A vector gives one row, as in ONNX Runtime, on which converters rely.
graph::Value apply_extractor(Node& node) {
  if (node.inputs.size() != 2 || node.outputs != 1) refuse("it takes two inputs and gives one");
  return node.apply("Gather",
                    {node.apply("Expand", {node.inputs[0], node.list<Index>({1, 1})}),
                     node.apply("Reshape", {node.inputs[1], node.list<Index>({-1})})},
                    {{"axis", -1}});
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

}  // namespace

bool is_supported_machine_learning(const std::string& operation) {
  constexpr std::array kSupported{"ArrayFeatureExtractor",
                                  "Imputer",
                                  "Normalizer",
                                  "Scaler",
                                  "TreeEnsemble",
                                  "TreeEnsembleClassifier",
                                  "TreeEnsembleRegressor",
                                  "ZipMap"};
  return std::ranges::count(kSupported, operation) > 0;
}

NodeOutputs apply_machine_learning(Node& node) {
  const std::string& operation = node.proto.op_type();
  if (operation == "ArrayFeatureExtractor") return {{apply_extractor(node)}};
  if (node.inputs.size() != 1 || !node.inputs[0]) refuse("it takes one input");
  if (operation.starts_with("TreeEnsemble")) return apply_trees(node);
  if (node.outputs != 1) refuse("it gives one output");
  if (operation == "Imputer") return {{apply_imputer(node)}};
  if (operation == "ZipMap") return apply_zip_map(node);
  const graph::Value x = node.apply("Cast", node.inputs, {{"to", "float32"}});
  return {{operation == "Scaler" ? apply_scaler(node, x) : apply_normaliser(node, x)}};
}

}  // namespace caper::onnx::detail

// ONNX-ML: trees as a plugin on the forest AFU, and what converters put around them.
#include "forest/from_onnx.hpp"
#include "graph/kernels/kernels.hpp"
#include "onnx/nodes.hpp"

namespace caper::onnx::detail {
namespace {

class Trees final : public graph::Operator {
 public:
  Trees(std::string name, forest::Model model) : name_(std::move(name)), model_(std::move(model)) {}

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
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end()) return otherwise;
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  refuse("the attribute {} is of the wrong kind", name);
}

Made apply_trees(Node& node, graph::Graph& graph) {
  const forest::Model model = [&] {
    try {
      return forest::model_from(node.proto);
    } catch (const forest::ModelError& error) {
      refuse("{}", error.cause());
    }
  }();
  Made made{graph.apply_many(std::make_shared<Trees>(node.proto.op_type(), model), node.inputs,
                             node.outputs, node.layer)};
  if (!model.class_names().empty()) made.labels = {.names = model.class_names()};
  return made;
}

graph::Value apply_scaler(Node& node, graph::Graph& graph, graph::Value x) {
  const auto vector = [&](std::string_view name, double otherwise) {
    const auto values = attribute_or(node, name, std::vector{otherwise});
    return graph.constant(Array(values, {values.size()}).copy_as(Type::Float32));
  };
  const graph::Value moved = graph.apply("Sub", {x, vector("offset", 0)}, {}, node.layer);
  return graph.apply("Mul", {moved, vector("scale", 1)}, {}, node.layer);
}

/// A row whose divisor is 0 stays as it is.
graph::Value apply_normaliser(Node& node, graph::Graph& graph, graph::Value x) {
  const auto norm = attribute_or<std::string>(node, "norm", "MAX");
  if (norm != "MAX" && norm != "L1" && norm != "L2") refuse("there is no norm {}", norm);
  const auto apply = [&](const std::string& name, const graph::Values& inputs) {
    return graph.apply(name, inputs, {}, node.layer);
  };
  const graph::Value size = apply(norm == "MAX" ? "ReduceMax" : "Reduce" + norm,
                                  {x, graph.constant(Array(std::vector<Index>{-1}, {1}))});
  const graph::Value none = apply("Equal", {size, graph.constant(Array::scalar(0.0F))});
  return apply("Where", {none, x, apply("Div", {x, size})});
}

}  // namespace

bool is_supported_machine_learning(const std::string& operation) {
  return std::ranges::count(std::array{"Normalizer", "Scaler", "TreeEnsemble",
                                       "TreeEnsembleClassifier", "TreeEnsembleRegressor", "ZipMap"},
                            operation) > 0;
}

Made apply_machine_learning(Node& node, graph::Graph& graph) {
  const std::string& operation = node.proto.op_type();
  if (node.inputs.size() != 1 || !node.inputs[0]) refuse("it takes one input");
  if (operation.starts_with("TreeEnsemble")) return apply_trees(node, graph);
  if (node.outputs != 1) refuse("it gives one output");
  if (operation == "ZipMap") {
    return {node.inputs,
            Labels{true, attribute_or(node, "classlabels_int64s", Shape()),
                   attribute_or(node, "classlabels_strings", std::vector<std::string>())}};
  }
  const graph::Value x = graph.apply("Cast", node.inputs, {{"to", "float32"}}, node.layer);
  return {
      {operation == "Scaler" ? apply_scaler(node, graph, x) : apply_normaliser(node, graph, x)}};
}

}  // namespace caper::onnx::detail

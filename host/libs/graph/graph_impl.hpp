// The contents of a Graph. Values are numbers, and each node comes after its inputs' producers.
#pragma once

#include <caper/graph/graph.hpp>

#include "host/libs/graph/view.hpp"

namespace caper::graph::detail {

struct NativeOperator;
/// Null if there is none of that name.
const NativeOperator* find_native(std::string_view name);
/// The type that has this number in ONNX. Refuses one that graphs lack.
Type type_numbered(Index number);
int number_of(Type type);

/// Null if the attribute is absent or of another kind.
template <typename T>
const T* attribute_in(const Attributes& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
}

struct Node;

struct GraphImpl {
  static constexpr std::size_t kMostNodes = 1 << 20;

  static GraphImpl& of(Graph& graph);
  static const GraphImpl& of(const Graph& graph);

  Index add_value(Array constant = {});
  Values add_node(Node node, const Values& from, std::size_t results);
  [[nodiscard]] Value value_at(Index index) const;
  /// Refuses a value of another graph.
  [[nodiscard]] Index index_of(Value value) const;
  /// No array, unless the value is a constant.
  [[nodiscard]] const Array& constant_at(Index index) const;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, std::size_t> input_places, output_places;
  std::vector<Index> input_values;
  std::vector<Index> output_values;
  std::vector<Node> nodes;
  bool is_body = false;  ///< Of an If, a Loop or a Scan, so it may never run.
  // By value.
  std::vector<Array> constants;
  std::vector<std::uint64_t> value_ids;
};

struct Node {
  [[nodiscard]] bool is(std::string_view name) const { return !plugin && operation == name; }

  std::string layer{};
  std::string operation{};
  const NativeOperator* native = nullptr;
  std::shared_ptr<Operator> plugin{};
  std::vector<Index> inputs{};  ///< -1 for one that is left out.
  std::vector<Index> outputs{};
  Attributes attributes{};
  /// If's two branches, or the body of a Loop or a Scan. Such a node has no `native`.
  std::vector<GraphImpl> bodies{};
  /// In place of `native`: the operator's function body, for inputs of these types.
  std::function<std::shared_ptr<const GraphImpl>(const std::vector<Type>&)> expand{};
  std::string folded{};  ///< What it has taken in, for reports.
  /// Of a product whose weights were stored in a narrower type.
  struct NarrowedWeights {
    Type original;
    double scale;
  };
  std::optional<NarrowedWeights> narrowed{};
};

/// Calls `work`, and turns a refusal into a `Failure` about `context`.
template <typename Failure, typename Work>
auto with_context(const std::string& context, const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& refusal) {
    throw Failure(context, refusal.what());
  }
}

}  // namespace caper::graph::detail

// The native operators. Each turns one node into views and steps, and refuses what its
// specification does not allow.
#pragma once

#include "host/libs/graph/graph_impl.hpp"
#include "host/libs/graph/plan/tracer.hpp"

namespace caper::graph::detail {

/// One node, with its inputs' views.
class OperatorCall {
 public:
  OperatorCall(Tracer& its_tracer, const Node& its_node, Views inputs)
      : tracer(its_tracer), node(its_node), in(std::move(inputs)) {}

  /// An absent view for one that is left out.
  [[nodiscard]] const View& operator[](std::size_t slot) const { return view_at(in, slot); }
  [[nodiscard]] std::size_t outputs() const { return node.outputs.size(); }

  [[nodiscard]] bool has(std::string_view name) const { return node.attributes.contains(name); }
  // Without a default, the attribute is required.
  [[nodiscard]] Index integer(std::string_view name, std::optional<Index> otherwise = {}) const;
  [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) const;
  [[nodiscard]] double number(std::string_view name, double otherwise) const;
  [[nodiscard]] std::string text(std::string_view name, const std::string& otherwise) const {
    return get(name, "a string", otherwise);
  }
  [[nodiscard]] Shape integers(std::string_view name, const Shape& otherwise = {}) const {
    return get(name, "a list of integers", otherwise);
  }
  [[nodiscard]] std::vector<double> numbers(std::string_view name) const {
    return get<std::vector<double>>(name, "a list of floats");
  }
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const {
    return get<std::vector<std::string>>(name, "a list of strings");
  }
  [[nodiscard]] Array array(std::string_view name) const { return get<Array>(name, "a tensor"); }
  /// From ONNX's number for it.
  [[nodiscard]] Type type(std::string_view name) const;

  /// Another native operator, as a part of this one.
  Views apply_many(std::string_view name, Views inputs, std::size_t outputs,
                   Attributes attributes = {});
  View apply(std::string_view name, Views inputs, Attributes attributes = {}) {
    return apply_many(name, std::move(inputs), 1, std::move(attributes))[0];
  }

  /// Of the inputs that are there, from `first` up to `end`. Gives the type.
  Type require_one_type(std::size_t first = 0, std::size_t end = SIZE_MAX) const;
  void require_float(std::size_t slot = 0) const;
  void require_number(std::size_t slot = 0) const;
  void require_rank(std::size_t slot, std::size_t least, std::size_t most = kMostDimensions) const;
  void require_shape(std::size_t slot, const Shape& shape) const;

  Tracer& tracer;
  const Node& node;
  Views in;

 private:
  template <typename T>
  T get(std::string_view name, std::string_view kind, const T& otherwise = {}) const {
    if (const T* value = attribute_in<T>(node.attributes, name)) return *value;
    if (has(name)) refuse("the attribute {} must be {}", name, kind);
    return otherwise;
  }
};

struct NativeOperator {
  static constexpr std::size_t kMany = SIZE_MAX;

  std::string_view name;
  std::size_t least_inputs;
  std::size_t most_inputs;
  std::string_view attributes;  ///< Their names, between spaces.
  Views (*lower)(OperatorCall& call);
  std::size_t most_outputs = 1;
  bool is_random = false;
};

std::span<const NativeOperator> elementwise_operators();
std::span<const NativeOperator> shaping_operators();
std::span<const NativeOperator> indexing_operators();
std::span<const NativeOperator> row_operators();
std::span<const NativeOperator> product_operators();
std::span<const NativeOperator> window_operators();
std::span<const NativeOperator> recurrent_operators();
std::span<const NativeOperator> quantising_operators();
std::span<const NativeOperator> converting_operators();

/// Refuses the wrong number of inputs or outputs, or an unknown attribute.
void check_form(const Node& node, std::size_t outputs);
std::string context_of(const Node& node);

// Shared between the groups.
void require_quantised(Type type);
View gather(Tracer& tracer, const View& data, const View& indices, std::size_t axis);
/// `b` may be weights that were narrowed.
Step product_step(OperatorCall& call, const View& a, const View& b, const View& bias);
/// With the zero points taken off, in int32.
View integer_matmul(Tracer& tracer, const View& a, const View& a_zero, const View& b,
                    const View& b_zero);

}  // namespace caper::graph::detail

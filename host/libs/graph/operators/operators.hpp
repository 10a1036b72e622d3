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
  [[nodiscard]] Type type(std::string_view name, Type otherwise) const;
  /// Which of the words the attribute is. By default it is the first.
  std::size_t choice(std::string_view name, std::initializer_list<std::string_view> words)
      const;  // NOLINT(modernize-use-nodiscard): it also only checks.

  // The elements of an input, which decide the plan.
  [[nodiscard]] Index scalar_integer(std::size_t slot) const;
  [[nodiscard]] std::vector<double> numbers_in(std::size_t slot) const;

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
std::span<const NativeOperator> activation_operators();
std::span<const NativeOperator> host_function_operators();
std::span<const NativeOperator> scattering_operators();
std::span<const NativeOperator> selecting_operators();
std::span<const NativeOperator> rearranging_operators();
std::span<const NativeOperator> resizing_operators();
std::span<const NativeOperator> sampling_operators();
std::span<const NativeOperator> convolution_operators();
std::span<const NativeOperator> einsum_operators();
std::span<const NativeOperator> attention_operators();
std::span<const NativeOperator> signal_operators();
std::span<const NativeOperator> random_operators();
std::span<const NativeOperator> sequence_operators();
std::span<const NativeOperator> packing_operators();
std::span<const NativeOperator> norm_operators();
std::span<const NativeOperator> microsoft_transformer_operators();
std::span<const NativeOperator> microsoft_quantised_operators();

/// Refuses the wrong number of inputs or outputs, or an unknown attribute.
void check_form(const Node& node, std::size_t outputs);
std::string context_of(const Node& node);

// Shared between the groups.
void require_quantised(Type type);
/// A negative pad takes elements off. By default the value is 0.
View padded(OperatorCall& call, const View& x, const Shape& before, const Shape& after,
            const View& value = {});
/// With one axis in place of all those from `axis` on.
View flattened_from(Tracer& tracer, const View& x, std::size_t axis);
double cubic_weight(double distance, double a);

// Indices. Each offset is that of an element of a tensor with this shape and these strides.
View gather(Tracer& tracer, const View& data, const View& indices, std::size_t axis);
void require_indices(const View& indices);
/// Refuses indices that are larger than the data along another axis.
void require_within(const View& indices, const View& data, std::size_t axis);
/// For indices along one axis, each of which keeps its own position along the others.
std::vector<Index> element_offsets(const Shape& shape, Shape strides, const View& indices,
                                   std::size_t axis);
/// For tuples of indices along the axes after the first `batch`: the shape of all their slices,
Shape tuples_shape(const Shape& data, const Shape& indices, std::size_t batch);
/// and where each slice begins.
std::vector<Index> tuple_offsets(const Shape& shape, const Shape& strides, const View& indices,
                                 std::size_t batch);

// Windows.
Shape per_side(const OperatorCall& call, std::string_view name, std::size_t count, Index least);
/// With the strides, dilations and pads as the attributes give them.
Window window_in(const OperatorCall& call, const Shape& kernel);
/// With auto_pad too, for images of this shape, and the output's spatial sizes.
std::pair<Window, Shape> window_of(const OperatorCall& call, const Shape& images,
                                   const Shape& kernel);
/// Refuses a kernel that does not fit the input in its groups.
Index groups_of(const OperatorCall& call, const View& x, const View& kernel);
/// [batch, channels, taps..., positions...] of images that have their padding.
View patches_of(const View& images, const Window& window, const Shape& positions);

// Products.
/// `b` may be weights that were narrowed.
Step product_step(OperatorCall& call, const View& a, const View& b, const View& bias);
/// With the zero points taken off, in int32.
View integer_matmul(Tracer& tracer, const View& a, const View& a_zero, const View& b,
                    const View& b_zero);

}  // namespace caper::graph::detail

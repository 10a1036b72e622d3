#include "host/libs/graph/prepare.hpp"

#include <algorithm>

#include "host/libs/graph/integer_products.hpp"
#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/kernels/kernels.hpp"
#include "host/libs/graph/memory.hpp"
#include "host/libs/graph/operators/operators.hpp"
#include "host/libs/graph/plan/trace.hpp"

namespace caper::graph::detail {
namespace {

/// Frees each constant as its last reader goes, so that weights are not held twice.
class UseCounts {
 public:
  explicit UseCounts(GraphImpl& impl) : impl_(impl) {
    for (const Node& node : impl.nodes)
      std::ranges::for_each(node.inputs, [&](Index value) { add(value); });
    for (const Index value : impl.output_values) add(value);
    for (Index value = 0; value < std::ssize(impl.constants); ++value) free_if_unread(value);
  }

  [[nodiscard]] Index of(Index value) { return counts_[value]; }
  Index add(Index value) {
    ++counts_[value];
    return value;
  }
  void drop(Index value) {
    --counts_[value];
    free_if_unread(value);
  }

 private:
  void free_if_unread(Index value) {
    if (of(value) > 0 || !impl_.constant_at(value)) return;
    Array& array = impl_.constants[static_cast<std::size_t>(value)];
    freed_ += array.size() * bytes_of(array.type());
    array = Array();
    if (freed_ < kBytesWorthReturning) return;
    freed_ = 0;
    return_free_memory();
  }

  GraphImpl& impl_;
  std::unordered_map<Index, Index> counts_;
  Index freed_ = 0;
};

class ConstantFolder {
 public:
  explicit ConstantFolder(GraphImpl& impl) : impl_(impl), uses_(impl) {}

  /// It leaves the nodes that give the `spared` values.
  void run(const std::set<Index>& spared) {
    std::vector<Node> kept;
    std::unordered_map<Index, std::size_t> convolutions;
    for (Node& node : std::exchange(impl_.nodes, {})) {
      if (node.native != nullptr && !node.native->is_random && are_constant(node, 0) &&
          !spared.contains(node.outputs[0])) {
        if (!fold(node)) kept.push_back(std::move(node));
      } else if (const auto before = convolutions.find(node.inputs.empty() ? -1 : node.inputs[0]);
                 before == convolutions.end() || !fold_norm(kept[before->second], node)) {
        if (node.is("Conv") && are_constant(node, kB)) convolutions[node.outputs[0]] = kept.size();
        kept.push_back(std::move(node));
      }
    }
    impl_.nodes = std::move(kept);
  }

 private:
  [[nodiscard]] bool are_constant(const Node& node, std::size_t first) const {
    return std::all_of(node.inputs.begin() + static_cast<Index>(first), node.inputs.end(),
                       [&](Index value) { return value < 0 || impl_.constant_at(value); });
  }

  [[nodiscard]] Views constants_of(const Node& node, Tracer& tracer) const {
    Views views;
    for (const Index value : node.inputs) {
      const Array& array = impl_.constant_at(value);
      views.push_back(array ? tracer.constant(array) : View());
    }
    return views;
  }

  /// A fault in a body is left for the run that reaches it.
  bool fold(const Node& node) try {
    Tracer tracer(no_card_);
    const Views out = lower(tracer, node, constants_of(node, tracer));
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      impl_.constants[static_cast<std::size_t>(node.outputs[i])] = tracer.evaluate(out.at(i));
    }
    for (const Index value : node.inputs) uses_.drop(value);
    return true;
  } catch (const ModelError&) {
    if (!impl_.is_body) throw;
    return false;
  }

  bool fold_norm(Node& convolution, const Node& norm) {
    if (!norm.is("BatchNormalization") || !are_constant(norm, 1) || norm.outputs.size() != 1 ||
        uses_.of(norm.inputs[0]) != 1)
      return false;
    Tracer tracer(no_card_);
    Views own = constants_of(convolution, tracer);
    own.resize(kBias + 1);
    const OperatorCall call(tracer, norm, constants_of(norm, tracer));
    const View& kernel = own[kB];
    const auto fits = [&](const View& vector) {
      return !vector || (vector.type == Type::Float32 && vector.shape == Shape{kernel.shape[0]});
    };
    if (kernel.type != Type::Float32 || kernel.rank() < 3 || !std::ranges::all_of(call.in, fits) ||
        !fits(own[kBias]) || call.flag("training_mode"))
      return false;
    using enum Function;
    const View deviation =
        tracer.map(Sqrt, {tracer.map_with(Add, call[4], call.number("epsilon", 1e-5F))});
    const View factor = tracer.map(Divide, {call[1], deviation});
    const View offset =
        tracer.map(Subtract, {own[kBias] ? own[kBias] : tracer.scalar(0, kernel.type), call[3]});
    const Shape by_filter = joined(factor.shape, filled(kernel.rank() - 1, 1));
    const std::vector<Index> old = convolution.inputs;
    convolution.inputs.resize(1);
    for (const View& view : {tracer.map(Multiply, {kernel, tracer.reshape(factor, by_filter)}),
                             tracer.map(Add, {tracer.map(Multiply, {offset, factor}), call[2]})}) {
      convolution.inputs.push_back(uses_.add(impl_.add_value(tracer.evaluate(view))));
    }
    convolution.outputs = norm.outputs;
    convolution.folded = "+BatchNormalization";
    for (std::size_t slot = 1; slot < old.size(); ++slot) uses_.drop(old[slot]);
    for (const Index value : norm.inputs) uses_.drop(value);
    return true;
  }

  GraphImpl& impl_;
  UseCounts uses_;
  const Target no_card_;
};

/// How one product's weights are to be kept.
struct WeightLayout {
  Index value;
  Shape order;  ///< Of the axes, from the longest stride to the shortest.
  Type type;

  auto operator<=>(const WeightLayout& other) const = default;
};

/// With a row of the output's columns contiguous, the array takes the weights as they lie.
std::optional<WeightLayout> layout_for(const GraphImpl& impl, const Node& node,
                                       Precision precision) {
  if (!node.is("MatMul") && !node.is("Gemm") && !node.is("Conv")) return std::nullopt;
  const Array& weights = impl.constant_at(node.inputs[kB]);
  const std::size_t rank = weights.shape().size();
  if (!weights || !is_card_float(weights.type()) || rank < 2 || weights.size() == 0)
    return std::nullopt;
  WeightLayout layout{node.inputs[kB], counting(0, rank), weights.type()};
  const auto* flag = attribute_in<Index>(node.attributes, "transB");
  if (node.is("Conv") || (flag != nullptr && *flag != 0)) layout.order = with_last({0}, rank);
  if (precision == Precision::BFloat16) layout.type = Type::BFloat16;
  if (precision == Precision::Int8) layout.type = Type::Int8;
  return layout;
}

/// Gives the scale of what is stored.
double store(const View& weights, const View& stored) {
  if (stored.type != Type::Int8) {
    copy_elements(weights, stored);
    return 1;
  }
  const double scale = int8_scale_of(weights);
  const Array divisor = Array::scalar(scale);
  const Array zero = Array::scalar(0.0);
  const Array steps = uninitialised(Type::Float32, weights.shape);
  map_elements({.function = Function::Divide}, {weights, View::of(divisor)}, View::of(steps));
  map_elements({.function = Function::Quantise}, {View::of(steps), View::of(zero)}, stored);
  return scale;
}

void fold_all_but(GraphImpl& impl, const std::set<Index>& spared) {
  const std::vector<bool> needed = nodes_needed(impl, impl.output_values);
  std::vector<Node> all = std::exchange(impl.nodes, {});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (needed[i]) impl.nodes.push_back(std::move(all[i]));
  }
  all.clear();
  with_context<ModelError>("the constants", [&] { ConstantFolder(impl).run(spared); });
}

}  // namespace

void fold_constants(GraphImpl& impl, const tensor::Capabilities& capabilities) {
  const std::set<Index> weights = dequantised_weights(impl);
  if (!weights.empty() && capabilities.has(tensor::Feature::Int8Precision)) {
    fold_all_but(impl, weights);
    use_integer_products(impl);
  }
  fold_all_but(impl, {});
}

void store_weights(GraphImpl& impl, const tensor::Capabilities& capabilities, Precision precision) {
  UseCounts uses(impl);
  // Weights that are also read in another way, as a tied embedding's are, keep their layout.
  std::set<const void*> shared;
  for (const Node& node : impl.nodes) {
    for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
      if (slot != kB || !layout_for(impl, node, precision))
        shared.insert(impl.constant_at(node.inputs[slot]).data());
    }
  }
  std::map<WeightLayout, std::vector<Node*>> wanted;
  Index bytes = 0;
  for (Node& node : impl.nodes) {
    const bool on_card =
        capabilities.has(node.is("Conv") ? tensor::Feature::Convolution : tensor::Feature::Matmul);
    const auto layout = layout_for(impl, node, on_card ? precision : Precision::Float32);
    if (!layout) continue;
    const Array& weights = impl.constant_at(layout->value);
    if (shared.contains(weights.data()) && layout->type == weights.type() &&
        capabilities.has(tensor::Feature::MatmulTranspose))
      continue;
    if (wanted[*layout].empty()) bytes += whole_lines(weights.size() * bytes_of(layout->type));
    wanted[*layout].push_back(&node);
  }
  if (wanted.empty()) return;
  const auto memory = with_context<ModelError>("the weights", [&] { return allocate(bytes); });
  std::byte* next = memory.get();
  for (const auto& [layout, nodes] : wanted) {
    const View weights = View::of(impl.constant_at(layout.value));
    const View stored =
        View::of(Array::borrow(next, layout.type, weights.permuted(layout.order).shape))
            .permuted(inverse_of(layout.order));
    next += whole_lines(stored.size() * bytes_of(stored.type));
    const double scale = store(weights, stored);
    const Index value = impl.add_value(stored.array(memory));
    for (Node* node : nodes) {
      node->inputs[kB] = uses.add(value);
      if (stored.type != weights.type) node->narrowed = {weights.type, scale};
      uses.drop(layout.value);
    }
  }
  return_free_memory();
}

}  // namespace caper::graph::detail

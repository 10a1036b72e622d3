#include "host/libs/graph/integer_products.hpp"

#include <unordered_map>

#include "host/libs/graph/plan/program.hpp"

namespace caper::graph::detail {
namespace {

using Dequantisings = std::unordered_map<Index, Node>;

Dequantisings dequantisings_in(const GraphImpl& impl) {
  Dequantisings found;
  for (const Node& node : impl.nodes) {
    if (node.is("DequantizeLinear")) found.emplace(node.outputs[0], node);
  }
  return found;
}

template <typename T>
T attribute_or(const Node& node, std::string_view name, T otherwise) {
  if (const auto* whole = attribute_in<Index>(node.attributes, name)) return static_cast<T>(*whole);
  const T* found = attribute_in<T>(node.attributes, name);
  return found != nullptr ? *found : otherwise;
}

bool is_dequantised_product(const Node& node, const Dequantisings& dequantisings) {
  const bool plain =
      node.is("MatMul") ||
      (node.is("Gemm") && attribute_or(node, "alpha", 1.0) == 1 &&
       attribute_or(node, "beta", 1.0) == 1 && attribute_or<Index>(node, "transA", 0) == 0);
  // One that is offered to a unit has another operator.
  return plain && node.native == find_native(node.operation) &&
         dequantisings.contains(node.inputs[kA]) && dequantisings.contains(node.inputs[kB]);
}

/// What a DequantizeLinear takes.
struct Quantised {
  Quantised(const GraphImpl& impl, const Node& node)
      : bytes(node.inputs[0]),
        scale(node.inputs[1]),
        zero(node.inputs.size() > 2 ? node.inputs[2] : -1),
        axis(attribute_or<Index>(node, "axis", 1)) {
    const Array& scales = impl.constant_at(scale);
    const Array& typed = impl.constant_at(zero >= 0 ? zero : bytes);
    if (scales && scales.type() == Type::Float32 && scales.shape().size() <= 1 && typed &&
        is_byte(typed.type()) && (zero < 0 || typed.size() == scales.size()) &&
        attribute_or<Index>(node, "block_size", 0) == 0 &&
        attribute_or<Index>(node, "output_dtype", 0) <= 1)
      count = scales.size();
  }

  Index bytes, scale, zero, axis;
  Index count = 0;  ///< Of its scales, if they are of a kind that a product takes.
};

/// Adds the nodes that take its place, if it has such a form.
bool add_integer_form(GraphImpl& impl, const Node& node, const Quantised& a, Quantised b) {
  // The sums of no more products fit in int32.
  constexpr Index kMostDepth = 32768;
  const Array weights = impl.constant_at(b.bytes);
  if (a.count != 1 || b.count == 0 || weights.shape().size() != 2) return false;
  const bool turned = attribute_or<Index>(node, "transB", 0) != 0;
  const View matrix = turned ? View::of(weights).transposed() : View::of(weights);
  const bool by_column =
      b.count == matrix.shape[1] && (turned ? b.axis == 0 || b.axis == -2 : std::abs(b.axis) == 1);
  if ((b.count != 1 && !by_column) || matrix.shape[0] > kMostDepth) return false;
  if (!matrix.is_row_major()) b.bytes = impl.add_value(matrix.array().copy_as(matrix.type));

  const auto apply = [&](const char* operation, std::vector<Index> inputs,
                         Attributes attributes = {}) {
    const Index result = impl.add_value();
    impl.nodes.push_back({.layer = node.layer,
                          .operation = operation,
                          .native = find_native(operation),
                          .inputs = std::move(inputs),
                          .outputs = {result},
                          .attributes = std::move(attributes)});
    return result;
  };
  const Index sums = apply("Cast", {apply("MatMulInteger", {a.bytes, b.bytes, a.zero, b.zero})},
                           {{"to", Index{number_of(Type::Float32)}}});
  const Index scaled = apply("Mul", {sums, apply("Mul", {a.scale, b.scale})});
  if (node.inputs.size() > kBias && node.inputs[kBias] >= 0)
    apply("Add", {scaled, node.inputs[kBias]});
  impl.nodes.back().outputs = node.outputs;
  return true;
}

}  // namespace

std::set<Index> dequantised_weights(const GraphImpl& impl) {
  const Dequantisings dequantisings = dequantisings_in(impl);
  std::set<Index> weights;
  for (const Node& node : impl.nodes) {
    if (is_dequantised_product(node, dequantisings)) weights.insert(node.inputs[kB]);
  }
  return weights;
}

void use_integer_products(GraphImpl& impl) {
  const Dequantisings dequantisings = dequantisings_in(impl);
  for (Node& node : std::exchange(impl.nodes, {})) {
    const auto operand = [&](std::size_t slot) {
      return Quantised(impl, dequantisings.at(node.inputs[slot]));
    };
    if (!is_dequantised_product(node, dequantisings) ||
        !add_integer_form(impl, node, operand(kA), operand(kB)))
      impl.nodes.push_back(std::move(node));
  }
}

}  // namespace caper::graph::detail

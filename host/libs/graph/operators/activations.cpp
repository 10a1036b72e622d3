// Activations that are formulas of the functions that the card has.
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

template <Term (*kFormula)(OperatorCall&, const Term&)>
Views lower_activation(OperatorCall& call) {
  const Type type = call.require_one_type();
  return {kFormula(call, wide_input(call)).as(type)};
}

Term exponential_unit(const Term& x, double alpha) {
  return x.of(Function::Relu) + (x.of(Function::Minimum, 0).of(Function::Exp) - 1) * alpha;
}

Term elu(OperatorCall& call, const Term& x) { return exponential_unit(x, call.number("alpha", 1)); }

Term selu(OperatorCall& call, const Term& x) {
  return exponential_unit(x, call.number("alpha", 1.67326319217681884765625)) *
         call.number("gamma", 1.05070102214813232421875);
}

Term celu(OperatorCall& call, const Term& x) {
  const double alpha = call.number("alpha", 1);
  return x.of(Function::Relu) +
         (((x / alpha).of(Function::Exp) - 1) * alpha).of(Function::Minimum, 0);
}

Term softsign(OperatorCall& /*call*/, const Term& x) {
  return x / (x.of(Function::Maximum, x * -1) + 1);
}

Term thresholded_relu(OperatorCall& call, const Term& x) {
  return x.where(x.of(Function::Greater, call.number("alpha", 1)), 0);
}

Term mish(OperatorCall& /*call*/, const Term& x) {
  return x * x.of(Function::Softplus).of(Function::Tanh);
}

Term swish_with(const Term& x, double alpha) {
  return x * (alpha == 1 ? x : x * alpha).of(Function::Sigmoid);
}

Term swish(OperatorCall& call, const Term& x) { return swish_with(x, call.number("alpha", 1)); }

Term quick_gelu(OperatorCall& call, const Term& x) {
  return swish_with(x, call.number("alpha", 1.702F));
}

Term gated(OperatorCall& call, const Term& gate) {
  call.require_shape(1, gate.shape);
  return gate * wide_input(call, 1);
}

Term swiglu(OperatorCall& call, const Term& x) { return gated(call, swish(call, x)); }

Term geglu(OperatorCall& call, const Term& x) {
  return gated(call, x.like(call.apply("Gelu", {x}, call.node.attributes)));
}

template <Function kGelu>
Views lower_biased_gelu(OperatorCall& call) {
  call.require_float();
  call.require_one_type();
  const Term x(call, call[0]);
  return {(call[1] ? x + call[1] : x).of(kGelu)};
}

Views lower_shrink(OperatorCall& call) {
  call.require_number();
  const Term x = Term(call, call[0]).as(wider_float(call[0].type));
  const Term outside = x.of(Function::Abs).of(Function::Greater, call.number("lambd", 0.5));
  return {(x - x.of(Function::Sign) * call.number("bias", 0)).where(outside, 0).as(call[0].type)};
}

constexpr auto kActivations = std::to_array<NativeOperator>({
    {"Celu", 1, 1, "alpha", lower_activation<celu>},
    {"Elu", 1, 1, "alpha", lower_activation<elu>},
    {"GeGLU", 2, 2, "approximate", lower_activation<geglu>},
    {"Mish", 1, 1, "", lower_activation<mish>},
    {"Selu", 1, 1, "alpha gamma", lower_activation<selu>},
    {"Shrink", 1, 1, "bias lambd", lower_shrink},
    {"Softsign", 1, 1, "", lower_activation<softsign>},
    {"SwiGLU", 2, 2, "alpha", lower_activation<swiglu>},
    {"Swish", 1, 1, "alpha", lower_activation<swish>},
    {"ThresholdedRelu", 1, 1, "alpha", lower_activation<thresholded_relu>},
    {"com.microsoft.BiasGelu", 2, 2, "", lower_biased_gelu<Function::GeluErf>},
    {"com.microsoft.FastGelu", 1, 2, "", lower_biased_gelu<Function::GeluTanh>},
    {"com.microsoft.Gelu", 1, 1, "", lower_biased_gelu<Function::GeluErf>},
    {"com.microsoft.QuickGelu", 1, 1, "alpha", lower_activation<quick_gelu>},
});

}  // namespace

std::span<const NativeOperator> activation_operators() { return kActivations; }

}  // namespace caper::graph::detail

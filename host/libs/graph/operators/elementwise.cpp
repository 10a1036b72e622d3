#include "host/libs/graph/kernels/narrow.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

template <Function kFunction>
Views of_floats(OperatorCall& call) {
  call.require_float();
  return {call.tracer.map(kFunction, call.in)};
}

/// Of one operand or two, or of any number in turn.
template <Function kFunction>
Views of_numbers(OperatorCall& call) {
  call.require_number();
  call.require_one_type();
  if constexpr (kFunction > Function::GreaterOrEqual) return {call.tracer.map(kFunction, call.in)};
  View result = call[0];
  for (std::size_t slot = 1; slot < call.in.size(); ++slot) {
    result = call.tracer.map(kFunction, {result, call[slot]});
  }
  return {result};
}

template <Function kFunction, bool kSwapped = false>
Views comparing(OperatorCall& call) {
  call.require_one_type();
  return {call.tracer.map(kFunction, {call[kSwapped ? 1 : 0], call[kSwapped ? 0 : 1]}, Type::Bool)};
}

/// A bool is 0 or 1, and what is not 0 is stored as 1.
template <Function kFunction>
Views of_bools(OperatorCall& call) {
  if (call.require_one_type() != Type::Bool) refuse("it takes bool, not {}", name_of(call[0].type));
  return {
      call.tracer.map(kFunction, {call[0], call[1] ? call[1] : call.tracer.scalar(0, Type::Bool)})};
}

/// One that no input can change.
std::optional<double> constant_scalar(OperatorCall& call, std::size_t slot) {
  if (!call.tracer.program.is_constant(call[slot]) || call[slot].size() != 1) return std::nullopt;
  return call.tracer.number(call[slot]);
}

Views lower_pow(OperatorCall& call) {
  call.require_number();
  Tracer& tracer = call.tracer;
  const View& x = call[0];
  const auto exponent = call[1].rank() <= x.rank() ? constant_scalar(call, 1) : std::nullopt;
  if (exponent != 2 && exponent != 3) return {tracer.map(Function::Power, call.in, x.type)};
  const View square = tracer.map(Function::Multiply, {x, x});
  return {exponent == 2 ? square : tracer.map(Function::Multiply, {square, x})};
}

Views lower_clip(OperatorCall& call) {
  call.require_number();
  Tracer& tracer = call.tracer;
  View x = call[0];
  call.in.resize(3);
  for (const std::size_t slot : {1U, 2U}) {
    // Before opset 11 the bounds were float32 whatever the input's type.
    call.in[slot] = tracer.cast(call[slot], x.type);
    // One that is left out is still finite.
    if (call[slot] || !is_float(x.type)) continue;
    call.in[slot] = tracer.scalar((slot == 1 ? -1 : 1) * largest_finite(x.type), x.type);
  }
  if (const double most = constant_scalar(call, 2).value_or(0);
      is_card_float(x.type) && constant_scalar(call, 1) == 0 && most > 0) {
    return {tracer.map(Function::Relu, {x}, {}, {.clip = static_cast<float>(most)})};
  }
  if (call[1]) x = tracer.map(Function::Maximum, {x, tracer.reshape(call[1], {})});
  if (call[2]) x = tracer.map(Function::Minimum, {x, tracer.reshape(call[2], {})});
  return {x};
}

Views lower_gelu(OperatorCall& call) {
  const std::string form = call.text("approximate", "none");
  if (form != "none" && form != "tanh") refuse("approximate must be none or tanh, not {}", form);
  return form == "tanh" ? of_floats<Function::GeluTanh>(call) : of_floats<Function::GeluErf>(call);
}

Views lower_leaky_relu(OperatorCall& call) {
  call.require_float();
  return {
      call.tracer.map(Function::LeakyRelu, call.in, {}, {.factor = call.number("alpha", 0.01F)})};
}

Views lower_prelu(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_one_type();
  const View negative = tracer.map(
      Function::Multiply,
      {tracer.map_with(Function::Minimum, call[0], 0), call[1].broadcast(call[0].shape)});
  return {tracer.map(Function::Add, {tracer.map(Function::Relu, {call[0]}), negative})};
}

View hard_sigmoid(OperatorCall& call, double alpha, double beta) {
  call.require_float();
  Tracer& tracer = call.tracer;
  const View line =
      tracer.map_with(Function::Add, tracer.map_with(Function::Multiply, call[0], alpha), beta);
  return tracer.map(Function::Relu, {line}, {}, {.clip = 1});
}

Views lower_hard_sigmoid(OperatorCall& call) {
  return {hard_sigmoid(call, call.number("alpha", 0.2F), call.number("beta", 0.5))};
}

Views lower_hard_swish(OperatorCall& call) {
  return {call.tracer.map(Function::Multiply, {call[0], hard_sigmoid(call, 1.0 / 6, 0.5)})};
}

Views lower_mean(OperatorCall& call) {
  call.require_float();
  const View sum = of_numbers<Function::Add>(call)[0];
  return {call.tracer.map_with(Function::Divide, sum, static_cast<double>(call.in.size()))};
}

Views lower_neg(OperatorCall& call) {
  call.require_number();
  return {call.tracer.map_with(Function::Multiply, call[0], -1)};
}

Views lower_reciprocal(OperatorCall& call) {
  call.require_float();
  return {call.tracer.map(Function::Divide, {call.tracer.scalar(1, call[0].type), call[0]})};
}

Views lower_mod(OperatorCall& call) {
  return call.flag("fmod") ? of_numbers<Function::Remainder>(call)
                           : of_numbers<Function::Modulo>(call);
}

Views lower_is_nan(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  return {tracer.map_with(Function::Equal,
                          tracer.map(Function::Equal, {call[0], call[0]}, Type::Bool), 0)};
}

Views lower_where(OperatorCall& call) {
  if (call[0].type != Type::Bool) refuse("the condition is {}, not bool", name_of(call[0].type));
  call.require_one_type(1);
  const Shape shape = broadcast_shape(call[0].shape, broadcast_shape(call[1].shape, call[2].shape));
  // A guard that is known never to act would keep what is around it from being fused.
  constexpr Index kMostFlags = 4096;
  if (call.tracer.program.is_constant(call[0]) && call[0].size() <= kMostFlags) {
    const Shape flags = call.tracer.integers(call[0]);
    if (std::ranges::count(flags, 0) == std::ssize(flags)) return {call[2].broadcast(shape)};
  }
  return {call.tracer.map(Function::Where, call.in)};
}

Views lower_dropout(OperatorCall& call) {
  if (call[2] && call.tracer.number(call[2]) != 0 &&
      (!call[1] || call.tracer.number(call[1]) != 0)) {
    refuse("its training mode is not supported");
  }
  return {call[0], call.tracer.scalar(1, Type::Bool).broadcast(call[0].shape)};
}

constexpr std::size_t kAny = NativeOperator::kMany;

constexpr auto kElementwise = std::to_array<NativeOperator>({
    {"Abs", 1, 1, "", of_numbers<Function::Abs>},
    {"Add", 2, 2, "", of_numbers<Function::Add>},
    {"And", 2, 2, "", of_bools<Function::Multiply>},
    {"Ceil", 1, 1, "", of_floats<Function::Ceil>},
    {"Clip", 1, 3, "", lower_clip},
    {"Cos", 1, 1, "", of_floats<Function::Cos>},
    {"Div", 2, 2, "", of_numbers<Function::Divide>},
    {"Dropout", 1, 3, "seed", lower_dropout, 2},
    {"Equal", 2, 2, "", comparing<Function::Equal>},
    {"Erf", 1, 1, "", of_numbers<Function::Erf>},
    {"Exp", 1, 1, "", of_floats<Function::Exp>},
    {"Floor", 1, 1, "", of_floats<Function::Floor>},
    {"Gelu", 1, 1, "approximate", lower_gelu},
    {"Greater", 2, 2, "", comparing<Function::Greater>},
    {"GreaterOrEqual", 2, 2, "", comparing<Function::GreaterOrEqual>},
    {"HardSigmoid", 1, 1, "alpha beta", lower_hard_sigmoid},
    {"HardSwish", 1, 1, "", lower_hard_swish},
    {"IsNaN", 1, 1, "", lower_is_nan},
    {"LeakyRelu", 1, 1, "alpha", lower_leaky_relu},
    {"Less", 2, 2, "", comparing<Function::Greater, true>},
    {"LessOrEqual", 2, 2, "", comparing<Function::GreaterOrEqual, true>},
    {"Log", 1, 1, "", of_floats<Function::Log>},
    {"Max", 1, kAny, "", of_numbers<Function::Maximum>},
    {"Mean", 1, kAny, "", lower_mean},
    {"Min", 1, kAny, "", of_numbers<Function::Minimum>},
    {"Mod", 2, 2, "fmod", lower_mod},
    {"Mul", 2, 2, "", of_numbers<Function::Multiply>},
    {"Neg", 1, 1, "", lower_neg},
    {"Not", 1, 1, "", of_bools<Function::Equal>},
    {"Or", 2, 2, "", of_bools<Function::Add>},
    {"PRelu", 2, 2, "", lower_prelu},
    {"Pow", 2, 2, "", lower_pow},
    {"Reciprocal", 1, 1, "", lower_reciprocal},
    {"Relu", 1, 1, "", of_numbers<Function::Relu>},
    {"Round", 1, 1, "", of_floats<Function::Round>},
    {"Sigmoid", 1, 1, "", of_floats<Function::Sigmoid>},
    {"Sign", 1, 1, "", of_numbers<Function::Sign>},
    {"Sin", 1, 1, "", of_floats<Function::Sin>},
    {"Softplus", 1, 1, "", of_floats<Function::Softplus>},
    {"Sqrt", 1, 1, "", of_floats<Function::Sqrt>},
    {"Sub", 2, 2, "", of_numbers<Function::Subtract>},
    {"Sum", 1, kAny, "", of_numbers<Function::Add>},
    {"Tanh", 1, 1, "", of_floats<Function::Tanh>},
    {"Where", 3, 3, "", lower_where},
    {"Xor", 2, 2, "", of_bools<Function::Subtract>},
});

}  // namespace

std::span<const NativeOperator> elementwise_operators() { return kElementwise; }

}  // namespace caper::graph::detail

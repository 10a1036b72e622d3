// Functions of elements that the card lacks and that no fusion looks for.
#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

View of_reals(OperatorCall& call, Type result, const std::function<double(double)>& function) {
  call.require_float();
  return call.tracer.on_host({result, call[0].shape}, call.in,
                             [function](const Views& in, const Views& out) {
                               std::vector<double> values = read_all<double>(in[0]);
                               for (double& value : values) value = function(value);
                               Cursor(out[0]).write(values);
                             });
}

template <double (*kFunction)(double)>
Views lower_real(OperatorCall& call) {
  return {of_reals(call, call[0].type, kFunction)};
}

Views lower_is_inf(OperatorCall& call) {
  return {of_reals(call, Type::Bool,
                   [negative = call.flag("detect_negative", true),
                    positive = call.flag("detect_positive", true)](double x) {
                     return std::isinf(x) && (x < 0 ? negative : positive);
                   })};
}

/// A signed operand is extended to 64 bits.
View of_bits(OperatorCall& call,
             const std::function<std::uint64_t(std::uint64_t, std::uint64_t)>& function) {
  const Type type = call.require_one_type();
  if (is_float(type) || type == Type::Bool) refuse("it takes integers, not {}", name_of(type));
  const Shape shape = broadcast_shape(call[0].shape, call.in.back().shape);
  return call.tracer.on_host(
      {type, shape}, {call[0].broadcast(shape), call.in.back().broadcast(shape)},
      [function](const Views& in, const Views& out) {
        std::vector<std::uint64_t> values = read_all<std::uint64_t>(in[0]);
        std::ranges::transform(values, read_all<std::uint64_t>(in[1]), values.begin(), function);
        Cursor(out[0]).write(values);
      });
}

template <typename Logic>
Views lower_bitwise(OperatorCall& call) {
  return {of_bits(call, Logic())};
}

Views lower_bitwise_not(OperatorCall& call) {
  return {of_bits(call, [](std::uint64_t x, std::uint64_t /*same*/) { return ~x; })};
}

Views lower_bit_shift(OperatorCall& call) {
  const std::string direction = call.text("direction", "");
  if (direction != "LEFT" && direction != "RIGHT") refuse("direction must be LEFT or RIGHT");
  return {of_bits(call,
                  [left = direction == "LEFT", is_signed = is_signed_integer(call[0].type)](
                      std::uint64_t x, std::uint64_t places) -> std::uint64_t {
                    if (left) return places < 64 ? x << places : 0;
                    if (!is_signed) return places < 64 ? x >> places : 0;
                    return static_cast<std::uint64_t>(static_cast<Index>(x) >>
                                                      std::min<std::uint64_t>(places, 63));
                  })};
}

constexpr auto kHostFunctions = std::to_array<NativeOperator>({
    {"Acos", 1, 1, "", lower_real<::acos>},
    {"Acosh", 1, 1, "", lower_real<::acosh>},
    {"Asin", 1, 1, "", lower_real<::asin>},
    {"Asinh", 1, 1, "", lower_real<::asinh>},
    {"Atan", 1, 1, "", lower_real<::atan>},
    {"Atanh", 1, 1, "", lower_real<::atanh>},
    {"BitShift", 2, 2, "direction", lower_bit_shift},
    {"BitwiseAnd", 2, 2, "", lower_bitwise<std::bit_and<>>},
    {"BitwiseNot", 1, 1, "", lower_bitwise_not},
    {"BitwiseOr", 2, 2, "", lower_bitwise<std::bit_or<>>},
    {"BitwiseXor", 2, 2, "", lower_bitwise<std::bit_xor<>>},
    {"Cosh", 1, 1, "", lower_real<::cosh>},
    // Not ONNX's, but tf2onnx writes it for the GELU of Keras.
    {"Erfc", 1, 1, "", lower_real<::erfc>},
    {"Expm1", 1, 1, "", lower_real<::expm1>},
    {"IsInf", 1, 1, "detect_negative detect_positive", lower_is_inf},
    {"Log1p", 1, 1, "", lower_real<::log1p>},
    {"Sinh", 1, 1, "", lower_real<::sinh>},
    {"Tan", 1, 1, "", lower_real<::tan>},
});

}  // namespace

std::span<const NativeOperator> host_function_operators() { return kHostFunctions; }

}  // namespace caper::graph::detail

// Operators that change the type of elements.
#include <algorithm>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/kernels/narrow.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

/// Float8E8M0 has only powers of two.
View to_power_of_two(OperatorCall& call, const View& x) {
  enum Mode : std::uint8_t { kUp, kDown, kNearest };
  const std::size_t mode = call.choice("round_mode", {"up", "down", "nearest"});
  const auto code = [mode, saturate = call.flag("saturate", true)](const Views& in,
                                                                   const Views& out) {
    std::vector<double> values = read_all<double>(in[0]);
    for (double& value : values) {
      value = saturate ? std::clamp(std::abs(value), 0x1p-127, 0x1p127) : std::abs(value);
      if (!std::isnormal(value) || mode == kNearest) continue;
      const double below = std::ldexp(1.0, std::ilogb(value));
      value = mode == kUp && value > below ? 2 * below : below;
    }
    Cursor(out[0]).write(values);
  };
  return call.tracer.on_host({Type::Float8E8M0, x.shape}, {x}, code);
}

View converted_to(OperatorCall& call, const View& x, Type type) {
  Tracer& tracer = call.tracer;
  if (type == Type::Float8E8M0) return to_power_of_two(call, x);
  if (x.type == type || !is_narrow(type) || !is_float(type) || !call.flag("saturate", true))
    return tracer.cast(x, type);
  const View most = tracer.scalar(largest_finite(type), Type::Float64);
  const View least = tracer.scalar(-largest_finite(type), Type::Float64);
  return tracer.map(Function::Maximum, {tracer.map(Function::Minimum, {x, most}), least}, type);
}

Views lower_cast(OperatorCall& call) {
  return {converted_to(call, call[0], call[1] ? call[1].type : call.type("to"))};
}

Views lower_bit_cast(OperatorCall& call) {
  const Type type = call.type("to");
  if (bits_of(type) != bits_of(call[0].type))
    refuse("{} and {} differ in width", name_of(call[0].type), name_of(type));
  const auto code = [](const Views& in, const Views& out) {
    View bits = in[0];
    bits.type = out[0].type;
    copy_elements(bits, out[0]);
  };
  return {call.tracer.on_host({type, call[0].shape}, call.in, code)};
}

/// A scale or a zero point, for the whole of `x`, for each place along an axis, or for blocks of
/// them, so that it broadcasts to `x`.
View spread_over(OperatorCall& call, const View& parameter, const View& x) {
  Tracer& tracer = call.tracer;
  const Index block = call.integer("block_size", 0);
  if (block < 0) refuse("block_size is negative");
  if (parameter.size() == 1 && (block == 0 || parameter.rank() != x.rank())) {
    return tracer.reshape(parameter, {});
  }
  const std::size_t axis = axis_in(call.integer("axis", 1), x.rank());
  const Index size = x.shape[axis];
  Shape wanted = block == 0 ? Shape{size} : x.shape;
  if (block > 0) wanted[axis] = size / block + (size % block != 0 ? 1 : 0);
  if (parameter.shape != wanted) {
    refuse("a scale or zero point has the shape {}, but must have {}", text_of(parameter.shape),
           text_of(wanted));
  }
  if (block == 0) return tracer.reshape(parameter, joined(wanted, filled(x.rank() - axis - 1, 1)));
  Shape blocks = counting(0, static_cast<std::size_t>(size));
  for (Index& place : blocks) place /= block;
  return gather(tracer, parameter, tracer.list(blocks), axis);
}

Views lower_quantise(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const Type type = call.type("output_dtype", call[2] ? call[2].type : Type::UInt8);
  require_quantised(type);
  if (call[2] && call[2].type != type) refuse("the zero point is not of output_dtype");
  const bool usual_scale = is_float(call[1].type) && !is_narrow(call[1].type);
  const Type precision = call.type("precision", usual_scale ? call[1].type : Type::Float32);
  const View x = tracer.cast(call[0], precision);
  const View steps =
      tracer.map(Function::Divide, {x, spread_over(call, tracer.cast(call[1], precision), x)});
  const View zero = call[2] ? spread_over(call, call[2], x) : tracer.scalar(0, type);
  if (!is_float(type)) return {tracer.map(Function::Quantise, {steps, zero})};
  return {converted_to(call, call[2] ? tracer.map(Function::Add, {zero, steps}) : steps, type)};
}

Views lower_dequantise(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_float(1);
  const View& x = call[0];
  require_quantised(x.type);
  const View whole =
      call[2] ? tracer.map(Function::Subtract, {x, spread_over(call, call[2], x)}, Type::Float32)
              : tracer.cast(x, Type::Float32);
  return {tracer.map(Function::Multiply, {whole, spread_over(call, call[1], x)},
                     call.type("output_dtype", call[1].type))};
}

constexpr auto kConverting = std::to_array<NativeOperator>({
    {"BitCast", 1, 1, "to", lower_bit_cast},
    {"Cast", 1, 1, "round_mode saturate to", lower_cast},
    {"CastLike", 2, 2, "round_mode saturate", lower_cast},
    {"DequantizeLinear", 2, 3, "axis block_size output_dtype", lower_dequantise},
    {"QuantizeLinear", 2, 3, "axis block_size output_dtype precision saturate", lower_quantise},
});

}  // namespace

void require_quantised(Type type) {
  if (is_narrow(type) || (!is_float(type) && type != Type::Bool && size_of(type) <= 4)) return;
  refuse("{} is no quantised type", name_of(type));
}

std::span<const NativeOperator> converting_operators() { return kConverting; }

}  // namespace caper::graph::detail

#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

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

void require_quantised(Type type) {
  if (!is_float(type) && type != Type::Bool && size_of(type) <= 4) return;
  refuse("{} is no quantised type", name_of(type));
}

Views lower_quantise(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_float(1);
  const bool named = call.integer("output_dtype", 0) != 0;
  const Type type = named ? call.type("output_dtype") : call[2] ? call[2].type : Type::UInt8;
  require_quantised(type);
  if (call[2] && call[2].type != type) refuse("the zero point is not of output_dtype");
  const View x = tracer.cast(call[0], call[1].type);
  const View steps = tracer.map(Function::Divide, {x, spread_over(call, call[1], x)});
  const View zero = call[2] ? spread_over(call, call[2], x) : tracer.scalar(0, type);
  return {tracer.map(Function::Quantise, {steps, zero})};
}

Views lower_dequantise(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_float(1);
  const View& x = call[0];
  require_quantised(x.type);
  const View whole =
      call[2] ? tracer.map(Function::Subtract, {x, spread_over(call, call[2], x)}, Type::Float32)
              : tracer.cast(x, Type::Float32);
  return {tracer.map(Function::Multiply, {whole, spread_over(call, call[1], x)})};
}

Views lower_dynamic_quantise(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_float();
  const View& x = call[0];
  const auto extreme = [&](Reduction reduction, Function with_zero) {
    const View found = tracer.reshape(tracer.reduce(x, reduction, counting(0, x.rank())), {});
    return tracer.map_with(with_zero, found, 0);
  };
  const View least = extreme(Reduction::Min, Function::Minimum);
  const View span =
      tracer.map(Function::Subtract, {extreme(Reduction::Max, Function::Maximum), least});
  // All zeros have the scale 1.
  const View flat = tracer.map(Function::Equal, {span, tracer.scalar(0, x.type)}, Type::Bool);
  const View scale = tracer.map(Function::Where, {flat, tracer.scalar(1, x.type),
                                                  tracer.map_with(Function::Divide, span, 255)});
  const auto quantised = [&](const View& value, const View& zero) {
    return tracer.map(Function::Quantise, {tracer.map(Function::Divide, {value, scale}), zero});
  };
  const View zero =
      quantised(tracer.map_with(Function::Multiply, least, -1), tracer.scalar(0, Type::UInt8));
  return {quantised(x, zero), scale, zero};
}

Views lower_quantised_matmul(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  for (const std::size_t slot : {1U, 4U, 6U}) call.require_float(slot);
  require_quantised(call[7].type);
  const View product = integer_matmul(tracer, call[0], call[2], call[3], call[5]);
  // The scales are those of matrices, so a vector's axis comes back.
  View sums = tracer.cast(product, Type::Float32);
  if (call[3].rank() == 1) sums = sums.with_axis(sums.rank());
  if (call[0].rank() == 1) sums = sums.with_axis(sums.rank() - 1);
  const auto parameter = [&](std::size_t slot, bool by_row) {
    const View& view = call[slot];
    if (view.size() == 1) return tracer.reshape(view, {});
    return by_row && view.rank() == 1 ? view.with_axis(1) : view;
  };
  const View both =
      tracer.map(Function::Multiply, {parameter(1, true), parameter(4, false)}, Type::Float32);
  const View scale = tracer.map(Function::Divide, {both, parameter(6, true)}, Type::Float32);
  const View steps = tracer.map(Function::Multiply, {sums, scale.broadcast(sums.shape)});
  const View zero = parameter(7, true).broadcast(sums.shape);
  return {tracer.reshape(tracer.map(Function::Quantise, {steps, zero}), product.shape)};
}

constexpr auto kQuantising = std::to_array<NativeOperator>({
    {"DequantizeLinear", 2, 3, "axis block_size", lower_dequantise},
    {"DynamicQuantizeLinear", 1, 1, "", lower_dynamic_quantise, 3},
    {"QLinearMatMul", 8, 8, "", lower_quantised_matmul},
    {"QuantizeLinear", 2, 3, "axis block_size output_dtype saturate", lower_quantise},
});

}  // namespace

std::span<const NativeOperator> quantising_operators() { return kQuantising; }

}  // namespace caper::graph::detail

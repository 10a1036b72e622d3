#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

Views lower_dynamic_quantise(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_float();
  const View& x = call[0];
  const View scale = tracer.temporary(Type::Float32, {});
  const View zero = tracer.temporary(Type::UInt8, {});
  tracer.emit(
      {.kind = Kind::Calibrate, .in = {x.permuted(x.stride_order())}, .out = {scale, zero}});
  return {tracer.map(Function::Quantise, {tracer.map(Function::Divide, {x, scale}), zero}),
          tracer.cast(scale, x.type), zero};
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
  const View zero = parameter(7, true);
  static_cast<void>(zero.broadcast(sums.shape));
  return {tracer.reshape(tracer.map(Function::Quantise, {steps, zero}), product.shape)};
}

constexpr auto kQuantising = std::to_array<NativeOperator>({
    {"DynamicQuantizeLinear", 1, 1, "", lower_dynamic_quantise, 3},
    {"QLinearMatMul", 8, 8, "", lower_quantised_matmul},
});

}  // namespace

std::span<const NativeOperator> quantising_operators() { return kQuantising; }

}  // namespace caper::graph::detail

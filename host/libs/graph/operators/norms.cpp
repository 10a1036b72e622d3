#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

/// The mean and the variance.
std::pair<View, View> moments_of(Tracer& tracer, const View& x, const Shape& axes) {
  const View mean = tracer.reduce(x, Reduction::Mean, axes);
  const View away = tracer.map(Function::Subtract, {x, mean});
  return {mean, tracer.reduce(tracer.map(Function::Multiply, {away, away}), Reduction::Mean, axes)};
}

View deviation_of(Tracer& tracer, const View& variance, double epsilon) {
  return tracer.map(Function::Sqrt, {tracer.map_with(Function::Add, variance, epsilon)});
}

View layer_norm(Tracer& tracer, const Views& in, std::size_t first_axis, double epsilon,
                Kind kind = Kind::LayerNorm) {
  const View& x = in[0];
  for (const View& parameter : in) {
    if (parameter) static_cast<void>(parameter.broadcast(x.shape));
  }
  View out = tracer.temporary(x.type, x.shape);
  tracer.emit(
      {.kind = kind, .in = in, .out = {out}, .axes = x.rank() - first_axis, .factor = epsilon});
  return out;
}

Views lower_layer_norm(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_float();
  call.require_one_type();
  const std::size_t rank = call[0].rank();
  const std::size_t axis = axis_in(call.integer("axis", -1), rank);
  const double epsilon = call.number("epsilon", 1e-5F);
  const View out = layer_norm(tracer, call.in, axis, epsilon);
  if (call.outputs() == 1) return {out};
  const Type stash = call.has("stash_type") ? call.type("stash_type") : Type::Float32;
  const auto [mean, variance] =
      moments_of(tracer, tracer.cast(call[0], stash), counting(axis, rank));
  return {out, mean,
          tracer.map(Function::Divide,
                     {tracer.scalar(1, stash), deviation_of(tracer, variance, epsilon)})};
}

Views lower_instance_norm(OperatorCall& call) {
  call.require_float();
  call.require_one_type();
  call.require_rank(0, 3);
  for (const std::size_t slot : {1U, 2U}) call.require_shape(slot, {call[0].shape[1]});
  return {layer_norm(call.tracer, {call[0], per_channel(call, call[1]), per_channel(call, call[2])},
                     2, call.number("epsilon", 1e-5F))};
}

Views lower_batch_norm(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const View& x = call[0];
  call.require_rank(0, 1);
  for (std::size_t slot = 0; slot < call.in.size(); ++slot) {
    call.require_float(slot);
    if (slot > 0) call.require_shape(slot, {x.rank() > 1 ? x.shape[1] : 1});
  }
  const double epsilon = call.number("epsilon", 1e-5F);
  const bool training = call.flag("training_mode");
  if (!training && call.outputs() > 1) refuse("only its training mode has more than one output");
  if (!training && x.rank() > 1) {
    const View out = tracer.temporary(x.type, x.shape, x.stride_order());
    if (tracer.try_emit({.kind = Kind::BatchNorm, .in = call.in, .out = {out}, .factor = epsilon}))
      return {out};
  }
  const View wide = tracer.cast(x, wider_float(x.type));
  const auto parameter = [&](std::size_t slot) {
    return per_channel(call, tracer.cast(call[slot], wide.type));
  };
  Shape others = counting(0, x.rank());
  std::erase(others, 1);
  const auto [mean, variance] =
      training ? moments_of(tracer, wide, others) : std::pair{parameter(3), parameter(4)};
  const View factor =
      tracer.map(Function::Divide, {parameter(1), deviation_of(tracer, variance, epsilon)});
  const View scaled =
      tracer.map(Function::Multiply, {tracer.map(Function::Subtract, {wide, mean}), factor});
  const View out = tracer.map(Function::Add, {scaled, parameter(2)}, x.type);
  if (!training) return {out};
  const double momentum = call.number("momentum", 0.9F);
  const auto running = [&](const View& old, const View& now) {
    return tracer.map(Function::Add, {tracer.map_with(Function::Multiply,
                                                      tracer.reshape(now, old.shape), 1 - momentum),
                                      tracer.map_with(Function::Multiply, old, momentum)});
  };
  return {out, running(call[3], mean), running(call[4], variance)};
}

Views lower_rms_norm(OperatorCall& call) {
  call.require_float();
  call.require_float(1);
  const std::size_t axis = axis_in(call.integer("axis", -1), call[0].rank());
  const double epsilon = call.number("epsilon", 1e-5F);
  const View out = call.tracer.cast(layer_norm(call.tracer, call.in, axis, epsilon, Kind::RmsNorm),
                                    call[1].type);
  if (call.outputs() == 1) return {out};
  const Term x = wide_input(call);
  const View squares = (x * x).reduced(Reduction::Mean, counting(axis, x.rank()));
  return {out, call.apply("Reciprocal", {deviation_of(call.tracer, squares, epsilon)})};
}

Views lower_group_norm(OperatorCall& call) {
  call.require_one_type();
  call.require_rank(0, 2);
  const Term x = wide_input(call);
  const Index groups = call.integer("num_groups");
  if (groups < 1 || x.shape[1] % groups != 0)
    refuse("{} channels don't make {} groups", x.shape[1], groups);
  const Shape shape =
      joined({x.shape[0], groups, x.shape[1] / groups}, part_of(x.shape, 2, x.rank()));
  // In opset 18 there is one for each group, and not for each channel.
  const auto parameter = [&](std::size_t slot) {
    return wide_input(call, slot)
        .in_shape(
            joined({groups, call[slot].size() == groups ? 1 : shape[2]}, filled(x.rank() - 2, 1)));
  };
  const View out = layer_norm(call.tracer, {x.in_shape(shape), parameter(1), parameter(2)}, 2,
                              call.number("epsilon", 1e-5F));
  return {x.like(out).in_shape(x.shape).as(call[0].type)};
}

Views lower_mean_variance_norm(OperatorCall& call) {
  const Term x = wide_input(call);
  const Shape axes = call.integers("axes", {0, 2, 3});
  const auto [mean, variance] =
      moments_of(call.tracer, x, axes.empty() ? counting(0, x.rank()) : axes_in(axes, x.rank()));
  return {((x - mean) / (x.like(variance).of(Function::Sqrt) + call.number("epsilon", 1e-9F)))
              .as(call[0].type)};
}

Views lower_lp_norm(OperatorCall& call) {
  const Index power = call.integer("p", 2);
  if (power != 1 && power != 2) refuse("p must be 1 or 2, not {}", power);
  const Term x = wide_input(call);
  const Term norm(call, call.apply(power == 1 ? "ReduceL1" : "ReduceL2",
                                   {x, call.tracer.list({call.integer("axis", -1)})}));
  // Zeros stay zeros.
  return {(x / (norm + norm.of(Function::Equal, 0).as(x.type))).as(call[0].type)};
}

Views lower_local_response_norm(OperatorCall& call) {
  call.require_rank(0, 2);
  const Term x = wide_input(call);
  const Index size = call.integer("size");
  const Term planes =
      (x * x).in_shape({x.shape[0], 1, x.shape[1], count_of(part_of(x.shape, 2, x.rank()))});
  const Term mean(call, call.apply("AveragePool", {planes},
                                   {{"kernel_shape", Shape{count_of({size}), 1}},
                                    {"pads", Shape{(size - 1) / 2, 0, size / 2, 0}},
                                    {"count_include_pad", 1}}));
  const Term base = mean.in_shape(x.shape) * call.number("alpha", 1e-4F) + call.number("bias", 1);
  return {(x / base.of(Function::Power, call.number("beta", 0.75))).as(call[0].type)};
}

constexpr auto kNorms = std::to_array<NativeOperator>({
    {"BatchNormalization", 5, 5, "epsilon momentum training_mode", lower_batch_norm, 3},
    {"InstanceNormalization", 3, 3, "epsilon", lower_instance_norm},
    {"LayerNormalization", 2, 3, "axis epsilon stash_type", lower_layer_norm, 3},
    {"GroupNormalization", 3, 3, "epsilon num_groups stash_type", lower_group_norm},
    {"LRN", 1, 1, "alpha beta bias size", lower_local_response_norm},
    {"LpNormalization", 1, 1, "axis p", lower_lp_norm},
    {"MeanVarianceNormalization", 1, 1, "axes epsilon", lower_mean_variance_norm},
    {"RMSNormalization", 2, 2, "axis epsilon stash_type", lower_rms_norm},
    // ONNX Runtime writes this one into ONNX's own domain.
    {"SimplifiedLayerNormalization", 2, 2, "axis epsilon stash_type", lower_rms_norm, 2},
});

}  // namespace

std::span<const NativeOperator> norm_operators() { return kNorms; }

}  // namespace caper::graph::detail

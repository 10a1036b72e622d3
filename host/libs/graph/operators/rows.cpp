// Reductions, softmax and the norms.
#include <algorithm>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

View without_axes(View x, const Shape& axes) {
  std::for_each(axes.rbegin(), axes.rend(),
                [&](Index axis) { x = x.at(static_cast<std::size_t>(axis), 0); });
  return x;
}

Shape axes_to_reduce(OperatorCall& call) {
  const Shape axes = call[1] ? call.tracer.integers(call[1]) : Shape();
  if (axes.empty() && !call.flag("noop_with_empty_axes")) return counting(0, call[0].rank());
  return axes_in(axes, call[0].rank());
}

Views kept_or_not(const OperatorCall& call, const View& result, const Shape& axes) {
  return {call.flag("keepdims", true) ? result : without_axes(result, axes)};
}

template <Reduction kReduction>
Views lower_reduce(OperatorCall& call) {
  const Shape axes = axes_to_reduce(call);
  if (axes.empty()) return {call[0]};
  return kept_or_not(call, call.tracer.reduce(call[0], kReduction, axes), axes);
}

/// A type in which squares neither overflow nor are truncated.
Type wider_float(Type type) { return is_card_float(type) ? Type::Float32 : Type::Float64; }

Views lower_reduce_l2(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const Shape axes = axes_to_reduce(call);
  const View x = tracer.cast(call[0], wider_float(call[0].type));
  const View sum = tracer.reduce(tracer.map(Function::Multiply, {x, x}), Reduction::Sum, axes);
  return kept_or_not(call, tracer.map(Function::Sqrt, {sum}, call[0].type), axes);
}

template <bool kSquares>
Views lower_reduce_sizes(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const Shape axes = axes_to_reduce(call);
  const View sizes = kSquares ? tracer.map(Function::Multiply, {call[0], call[0]})
                              : tracer.map(Function::Abs, {call[0]});
  return kept_or_not(call, tracer.reduce(sizes, Reduction::Sum, axes), axes);
}

template <Reduction kReduction>
Views lower_arg(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const std::size_t axis = axis_in(call.integer("axis", 0), call[0].rank());
  const Index size = call[0].shape[axis];
  if (size == 0) refuse("an empty axis has no index of its extreme");
  if (!call.flag("select_last_index")) {
    return kept_or_not(call, tracer.reduce(call[0], kReduction, {axis}), {axis});
  }
  const View from_end = tracer.reduce(call[0].sliced(axis, size - 1, size, -1), kReduction, {axis});
  const View last = tracer.scalar(static_cast<double>(size - 1), Type::Int64);
  return kept_or_not(call, tracer.map(Function::Subtract, {last, from_end}), {axis});
}

template <Reduction kReduction>
Views lower_global_pool(OperatorCall& call) {
  call.require_float();
  call.require_rank(0, 2);
  return {call.tracer.reduce(call[0], kReduction, counting(2, call[0].rank()))};
}

Views lower_cumulative_sum(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const std::size_t axis = axis_in(tracer.integers(tracer.reshape(call[1], {}))[0], call[0].rank());
  const auto code = [axis, exclusive = call.flag("exclusive"), reverse = call.flag("reverse")](
                        const Views& in, const Views& out) {
    const Index size = in[0].shape[axis];
    const auto rows = [&](const View& view) {
      return Cursor((reverse ? view.sliced(axis, size - 1, size, -1) : view)
                        .permuted(with_last({axis}, view.rank())));
    };
    Cursor reader = rows(in[0]);
    Cursor writer = rows(out[0]);
    with_lane(in[0].type, [&](auto zero) {
      auto row = lanes<decltype(zero)>(size);
      for (Index left = in[0].size(); left > 0; left -= size) {
        reader.read(row);
        auto sum = zero;
        for (auto& x : row) {
          const auto before = std::exchange(sum, plus(sum, x));
          x = exclusive ? before : sum;
        }
        writer.write(row);
      }
    });
  };
  return {tracer.on_host({call[0].type, call[0].shape}, {call[0]}, code)};
}

/// With `flatten`, as before opset 13, it runs over all the axes from `axis` on.
template <Kind kKind>
Views lower_softmax(OperatorCall& call) {
  call.require_float();
  Tracer& tracer = call.tracer;
  View x = call[0];
  const std::size_t axis = axis_in(call.integer("axis", -1), x.rank());
  if (call.flag("flatten")) {
    x = tracer.reshape(
        x, joined(part_of(x.shape, 0, axis), {count_of(part_of(x.shape, axis, x.rank()))}));
  }
  const View out = tracer.temporary(x.type, x.shape, x.stride_order());
  const Shape order = with_last({axis}, x.rank());
  tracer.emit({.kind = kKind, .in = {x.permuted(order)}, .out = {out.permuted(order)}});
  return {x.rank() == call[0].rank() ? out : tracer.reshape(out, call[0].shape)};
}

/// The mean and the variance.
std::pair<View, View> moments_of(Tracer& tracer, const View& x, const Shape& axes) {
  const View mean = tracer.reduce(x, Reduction::Mean, axes);
  const View away = tracer.map(Function::Subtract, {x, mean});
  return {mean, tracer.reduce(tracer.map(Function::Multiply, {away, away}), Reduction::Mean, axes)};
}

View deviation_of(Tracer& tracer, const View& variance, double epsilon) {
  return tracer.map(Function::Sqrt, {tracer.map_with(Function::Add, variance, epsilon)});
}

View layer_norm(Tracer& tracer, const Views& in, std::size_t first_axis, double epsilon) {
  const View& x = in[0];
  for (const View& parameter : in) {
    if (parameter) static_cast<void>(parameter.broadcast(x.shape));
  }
  View out = tracer.temporary(x.type, x.shape);
  tracer.emit({.kind = Kind::LayerNorm,
               .in = in,
               .out = {out},
               .axes = x.rank() - first_axis,
               .factor = epsilon});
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

/// A vector that broadcasts along the channels of the call's first input.
View per_channel(OperatorCall& call, const View& vector) {
  return call.tracer.reshape(
      vector, joined({vector.size()}, filled(std::max<std::size_t>(call[0].rank(), 2) - 2, 1)));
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

constexpr std::string_view kOfReduce = "keepdims noop_with_empty_axes";
constexpr std::string_view kOfArg = "axis keepdims select_last_index";

constexpr auto kRows = std::to_array<NativeOperator>({
    {"ArgMax", 1, 1, kOfArg, lower_arg<Reduction::ArgMax>},
    {"ArgMin", 1, 1, kOfArg, lower_arg<Reduction::ArgMin>},
    {"BatchNormalization", 5, 5, "epsilon momentum training_mode", lower_batch_norm, 3},
    {"CumSum", 2, 2, "exclusive reverse", lower_cumulative_sum},
    {"GlobalAveragePool", 1, 1, "", lower_global_pool<Reduction::Mean>},
    {"GlobalMaxPool", 1, 1, "", lower_global_pool<Reduction::Max>},
    {"InstanceNormalization", 3, 3, "epsilon", lower_instance_norm},
    {"LayerNormalization", 2, 3, "axis epsilon stash_type", lower_layer_norm, 3},
    {"LogSoftmax", 1, 1, "axis flatten", lower_softmax<Kind::LogSoftmax>},
    {"ReduceL1", 1, 2, kOfReduce, lower_reduce_sizes<false>},
    {"ReduceL2", 1, 2, kOfReduce, lower_reduce_l2},
    {"ReduceMax", 1, 2, kOfReduce, lower_reduce<Reduction::Max>},
    {"ReduceMean", 1, 2, kOfReduce, lower_reduce<Reduction::Mean>},
    {"ReduceMin", 1, 2, kOfReduce, lower_reduce<Reduction::Min>},
    {"ReduceProd", 1, 2, kOfReduce, lower_reduce<Reduction::Product>},
    {"ReduceSum", 1, 2, kOfReduce, lower_reduce<Reduction::Sum>},
    {"ReduceSumSquare", 1, 2, kOfReduce, lower_reduce_sizes<true>},
    {"Softmax", 1, 1, "axis flatten", lower_softmax<Kind::Softmax>},
});

}  // namespace

std::span<const NativeOperator> row_operators() { return kRows; }

}  // namespace caper::graph::detail

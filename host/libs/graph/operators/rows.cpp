// Reductions, running sums and softmax.
#include <algorithm>
#include <numbers>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/kernels/narrow.hpp"
#include "host/libs/graph/operators/term.hpp"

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

Views lower_global_lp_pool(OperatorCall& call) {
  call.require_rank(0, 2);
  const auto power = static_cast<double>(call.integer("p", 2));
  const Term powers = wide_input(call).of(Function::Abs).of(Function::Power, power);
  return {powers.reduced(Reduction::Sum, counting(2, powers.rank()))
              .of(Function::Power, 1 / power)
              .as(call[0].type)};
}

template <bool kOfExponentials>
Views lower_reduce_log(OperatorCall& call) {
  const Shape axes = axes_to_reduce(call);
  const Term x = Term(call, call[0]).as(wider_float(call[0].type));
  if (!kOfExponentials)
    return kept_or_not(call, x.reduced(Reduction::Sum, axes).of(Function::Log).as(call[0].type),
                       axes);
  // Without the largest the exponentials can't overflow, but an infinite one can't be taken off.
  const double most = largest_finite(x.type);
  const Term top =
      x.reduced(Reduction::Max, axes).of(Function::Minimum, most).of(Function::Maximum, -most);
  const Term sum = (x - top).of(Function::Exp).reduced(Reduction::Sum, axes);
  return kept_or_not(call, (sum.of(Function::Log) + top).as(call[0].type), axes);
}

enum class Accumulation : std::uint8_t { Sum, Product, LogSumExp };

template <typename Lane>
Lane accumulated(Accumulation how, Lane total, Lane x) {
  if constexpr (std::floating_point<Lane>) {
    if (how == Accumulation::LogSumExp) {
      if (total == x) return x + std::numbers::ln2;
      return std::max(total, x) + std::log1p(std::exp(-std::abs(total - x)));
    }
  }
  return how == Accumulation::Sum ? plus(total, x) : times(total, x);
}

template <Accumulation kHow>
Views lower_cumulative(OperatorCall& call) {
  if (kHow == Accumulation::LogSumExp) call.require_float();
  Tracer& tracer = call.tracer;
  const std::size_t axis =
      axis_in(call[1] ? call.scalar_integer(1) : call.integer("axis", 0), call[0].rank());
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
        auto sum = static_cast<decltype(zero)>(kHow == Accumulation::Product);
        if constexpr (kHow == Accumulation::LogSumExp && std::floating_point<decltype(zero)>)
          sum = -HUGE_VAL;
        for (auto& x : row) {
          const auto before = std::exchange(sum, accumulated(kHow, sum, x));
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
  if (call.flag("flatten")) x = flattened_from(tracer, x, axis);
  const View out = tracer.temporary(x.type, x.shape, x.stride_order());
  const Shape order = with_last({axis}, x.rank());
  tracer.emit({.kind = kKind, .in = {x.permuted(order)}, .out = {out.permuted(order)}});
  return {x.rank() == call[0].rank() ? out : tracer.reshape(out, call[0].shape)};
}

constexpr std::string_view kOfReduce = "keepdims noop_with_empty_axes";
constexpr std::string_view kOfArg = "axis keepdims select_last_index";

constexpr auto kRows = std::to_array<NativeOperator>({
    {"ArgMax", 1, 1, kOfArg, lower_arg<Reduction::ArgMax>},
    {"ArgMin", 1, 1, kOfArg, lower_arg<Reduction::ArgMin>},
    {"CumProd", 2, 2, "exclusive reverse", lower_cumulative<Accumulation::Product>},
    {"CumSum", 2, 2, "exclusive reverse", lower_cumulative<Accumulation::Sum>},
    {"GlobalAveragePool", 1, 1, "", lower_global_pool<Reduction::Mean>},
    {"GlobalLpPool", 1, 1, "p", lower_global_lp_pool},
    {"GlobalMaxPool", 1, 1, "", lower_global_pool<Reduction::Max>},
    {"LogCumSumExp", 1, 1, "axis", lower_cumulative<Accumulation::LogSumExp>},
    {"LogSoftmax", 1, 1, "axis flatten", lower_softmax<Kind::LogSoftmax>},
    {"ReduceL1", 1, 2, kOfReduce, lower_reduce_sizes<false>},
    {"ReduceL2", 1, 2, kOfReduce, lower_reduce_l2},
    {"ReduceLogSum", 1, 2, kOfReduce, lower_reduce_log<false>},
    {"ReduceLogSumExp", 1, 2, kOfReduce, lower_reduce_log<true>},
    {"ReduceMax", 1, 2, kOfReduce, lower_reduce<Reduction::Max>},
    {"ReduceMean", 1, 2, kOfReduce, lower_reduce<Reduction::Mean>},
    {"ReduceMin", 1, 2, kOfReduce, lower_reduce<Reduction::Min>},
    {"ReduceProd", 1, 2, kOfReduce, lower_reduce<Reduction::Product>},
    {"ReduceSum", 1, 2, kOfReduce, lower_reduce<Reduction::Sum>},
    {"ReduceSumSquare", 1, 2, kOfReduce, lower_reduce_sizes<true>},
    {"Softmax", 1, 1, "axis flatten", lower_softmax<Kind::Softmax>},
});

}  // namespace

View flattened_from(Tracer& tracer, const View& x, std::size_t axis) {
  return tracer.reshape(
      x, joined(part_of(x.shape, 0, axis), {count_of(part_of(x.shape, axis, x.rank()))}));
}

std::span<const NativeOperator> row_operators() { return kRows; }

}  // namespace caper::graph::detail

// Operators that only give another view, or a constant.
#include <algorithm>
#include <cmath>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/memory.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

Views lower_identity(OperatorCall& call) { return call.in; }

Views lower_constant(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  if (call.node.attributes.size() != 1) refuse("it needs just one attribute");
  if (call.has("value_int")) return {tracer.reshape(tracer.list({call.integer("value_int")}), {})};
  if (call.has("value_ints")) return {tracer.list(call.integers("value_ints"))};
  if (call.has("value_float")) return {tracer.scalar(call.number("value_float", 0), Type::Float32)};
  if (call.has("value_floats")) {
    const std::vector<double> values = call.numbers("value_floats");
    return {tracer.constant(Array(values, {values.size()}).copy_as(Type::Float32))};
  }
  if (!call.array("value")) refuse("its value is no array");
  return {tracer.constant(call.array("value"))};
}

Views lower_constant_of_shape(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const Array value = call.array("value");
  const View one = value ? tracer.constant(value) : tracer.scalar(0, Type::Float32);
  return {tracer.reshape(one, {}).broadcast(tracer.integers(call[0]))};
}

template <typename Lane>
Array range_between(Lane start, Lane limit, Lane delta, Type type) {
  if (delta == 0) refuse("the step is 0");
  // Floats take no more digits than a double's, or 0.9 would lie past three steps of 0.3.
  using Wide = std::conditional_t<std::integral<Lane>, long double, double>;
  const long double steps = std::ceil((static_cast<Wide>(limit) - start) / delta);
  if (std::isnan(steps) || steps > kMostElements) {
    refuse("the range is past the limit of {} elements", kMostElements);
  }
  Array range = uninitialised(type, {static_cast<Index>(std::max(steps, 0.0L))});
  Cursor writer(View::of(range));
  for (Index i = 0, count = range.size(); i < count; ++i) {
    const Lane value = plus(start, times(static_cast<Lane>(i), delta));
    writer.write(&value, 1);
  }
  return range;
}

Views lower_range(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const Type type = call.require_one_type();
  const double start = tracer.number(call[0]);
  const double limit = tracer.number(call[1]);
  const double delta = tracer.number(call[2]);
  if (is_float(type)) return {tracer.constant(range_between(start, limit, delta, type))};
  const auto exact = [&](std::size_t slot) { return tracer.integers(call[slot])[0]; };
  return {tracer.constant(range_between(exact(0), exact(1), exact(2), type))};
}

Views lower_shape(OperatorCall& call) {
  const Index rank = std::ssize(call[0].shape);
  const auto place = [&](Index axis) {
    return static_cast<std::size_t>(std::clamp<Index>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const std::size_t first = place(call.integer("start", 0));
  const std::size_t end = std::max(first, place(call.integer("end", rank)));
  return {call.tracer.list(part_of(call[0].shape, first, end))};
}

Views lower_size(OperatorCall& call) { return {call.tracer.list({call[0].size()}).at(0, 0)}; }

Views lower_reshape(OperatorCall& call) {
  const Shape wanted = call.tracer.integers(call[1]);
  Shape shape = wanted;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !call.flag("allowzero")) {
      shape[axis] = call[0].extent(static_cast<Index>(axis));
    }
  }
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    const Index rest = count_of(shape);
    if (rest == 0 || call[0].size() % rest != 0) {
      refuse("{} can't be reshaped to {}", text_of(call[0].shape), text_of(wanted));
    }
    *free = call[0].size() / rest;
  }
  return {call.tracer.reshape(call[0], shape)};
}

Views lower_flatten(OperatorCall& call) {
  const View& x = call[0];
  const Index wanted = call.integer("axis", 1);
  const std::size_t axis = wanted == std::ssize(x.shape) ? x.rank() : axis_in(wanted, x.rank());
  return {call.tracer.reshape(
      x, {count_of(part_of(x.shape, 0, axis)), count_of(part_of(x.shape, axis, x.rank()))})};
}

Views lower_squeeze(OperatorCall& call) {
  View x = call[0];
  const Shape axes = call[1] ? axes_in(call.tracer.integers(call[1]), x.rank()) : Shape();
  for (std::size_t axis = x.rank(); axis-- > 0;) {
    const bool named = std::ranges::binary_search(axes, static_cast<Index>(axis));
    if (named && x.shape[axis] != 1) refuse("axis {} of {} is not 1", axis, text_of(call[0].shape));
    if (named || (axes.empty() && x.shape[axis] == 1)) x = x.at(axis, 0);
  }
  return {x};
}

Views lower_unsqueeze(OperatorCall& call) {
  View x = call[0];
  const Shape axes = call.tracer.integers(call[1]);
  for (const Index axis : axes_in(axes, x.rank() + axes.size())) {
    x = x.with_axis(static_cast<std::size_t>(axis));
  }
  return {x};
}

Views lower_transpose(OperatorCall& call) {
  const std::size_t rank = call[0].rank();
  Shape backwards = counting(0, rank);
  std::ranges::reverse(backwards);
  const Shape order = call.integers("perm", backwards);
  if (!std::ranges::is_permutation(order, backwards)) {
    refuse("{} is no order of the axes of {}", text_of(order), text_of(call[0].shape));
  }
  return {call[0].permuted(order)};
}

Views lower_expand(OperatorCall& call) {
  return {call[0].broadcast(broadcast_shape(call[0].shape, call.tracer.integers(call[1])))};
}

View slice_axis(const View& x, std::size_t axis, Index start, Index end, Index step) {
  if (step == 0) refuse("a step is 0");
  const Index size = x.shape[axis];
  if (size == 0) return x;
  step = std::clamp(step, -size, size);
  if (start < 0) start += size;
  if (end < 0) end += size;
  start = std::clamp<Index>(start, 0, step > 0 ? size : size - 1);
  end = step > 0 ? std::clamp<Index>(end, 0, size) : std::clamp<Index>(end, -1, size - 1);
  const Index count = (end - start + step + (step > 0 ? -1 : 1)) / step;
  return x.sliced(axis, start, std::max<Index>(count, 0), step);
}

Views lower_slice(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const Shape starts = tracer.integers(call[1]);
  const Shape ends = tracer.integers(call[2]);
  const Shape axes = call[3] ? tracer.integers(call[3]) : counting(0, starts.size());
  const Shape steps = call[4] ? tracer.integers(call[4]) : filled(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    refuse("the starts, ends, axes and steps differ in length");
  }
  View x = call[0];
  axes_in(axes, x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    x = slice_axis(x, axis_in(axes[i], x.rank()), starts[i], ends[i], steps[i]);
  }
  return {x};
}

Views lower_split(OperatorCall& call) {
  const std::size_t axis = axis_in(call.integer("axis", 0), call[0].rank());
  const Index size = call[0].shape[axis];
  const auto parts = static_cast<Index>(call.outputs());
  if (call.integer("num_outputs", parts) != parts)
    refuse("num_outputs is not the number of outputs");
  const Index each = (size + parts - 1) / parts;
  Shape sizes = filled(call.outputs(), each);
  if (call[1]) {
    sizes = call.tracer.integers(call[1]);
  } else if (call.has("num_outputs")) {
    sizes.back() = size - each * (parts - 1);
  }
  Views out;
  Index first = 0;
  for (const Index count : sizes) {
    if (count < 0 || count > size - first) break;
    out.push_back(call[0].sliced(axis, first, count));
    first += count;
  }
  if (first != size || out.size() != sizes.size() || out.size() != call.outputs()) {
    refuse("{} can't be split as {} into {} outputs", size, text_of(sizes), parts);
  }
  return out;
}

constexpr auto kShaping = std::to_array<NativeOperator>({
    {"Constant", 0, 0, "value value_float value_floats value_int value_ints", lower_constant},
    {"ConstantOfShape", 1, 1, "value", lower_constant_of_shape},
    {"Expand", 2, 2, "", lower_expand},
    {"Flatten", 1, 1, "axis", lower_flatten},
    {"Identity", 1, 1, "", lower_identity},
    {"Range", 3, 3, "stash_type", lower_range},
    {"Reshape", 2, 2, "allowzero", lower_reshape},
    {"Shape", 1, 1, "start end", lower_shape},
    {"Size", 1, 1, "", lower_size},
    {"Slice", 3, 5, "", lower_slice},
    {"Split", 1, 2, "axis num_outputs", lower_split, NativeOperator::kMany},
    {"Squeeze", 1, 2, "", lower_squeeze},
    {"Transpose", 1, 1, "perm", lower_transpose},
    {"Unsqueeze", 2, 2, "", lower_unsqueeze},
});

}  // namespace

std::span<const NativeOperator> shaping_operators() { return kShaping; }

}  // namespace caper::graph::detail

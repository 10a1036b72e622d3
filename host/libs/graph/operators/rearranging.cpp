// Operators that lay elements out anew, by way of others.
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

template <bool kToSpace>
Views lower_blocks(OperatorCall& call) {
  call.require_rank(0, 4, 4);
  const Term x(call, call[0]);
  const Index block = call.integer("blocksize");
  const Index area = count_of({block, block});
  if (area == 0 || (kToSpace ? x.shape[1] % area : x.shape[2] % block + x.shape[3] % block) != 0)
    refuse("{} can't be cut into blocks of {}", text_of(x.shape), block);
  const Index batch = x.shape[0];
  const Index channels = x.shape[1] / (kToSpace ? area : 1);
  const Index rows = x.shape[2] / (kToSpace ? 1 : block);
  const Index columns = x.shape[3] / (kToSpace ? 1 : block);
  const bool depth_first = call.choice("mode", {"DCR", "CRD"}) == 0;
  // From the axes as the depth has them to the axes as the space has them.
  const Shape order = depth_first ? Shape{0, 3, 4, 1, 5, 2} : Shape{0, 1, 4, 2, 5, 3};
  if (!kToSpace) {
    const View apart = x.in_shape({batch, channels, rows, block, columns, block});
    return {x.like(apart.permuted(inverse_of(order)))
                .in_shape({batch, channels * area, rows, columns})};
  }
  const Shape depth = depth_first ? Shape{block, block, channels} : Shape{channels, block, block};
  const View apart = x.in_shape(joined(joined({batch}, depth), {rows, columns}));
  return {x.like(apart.permuted(order)).in_shape({batch, channels, rows * block, columns * block})};
}

Views lower_centre_crop_pad(OperatorCall& call) {
  const View& x = call[0];
  const Shape axes = call.integers("axes", counting(0, x.rank()));
  call.require_shape(1, {axes.size()});
  const Shape sizes = call.tracer.integers(call[1]);
  count_of(sizes);
  Shape before = filled(x.rank(), 0);
  Shape after = before;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_in(axes[i], x.rank());
    before[axis] = (sizes[i] - x.shape[axis]) / 2;
    after[axis] = sizes[i] - x.shape[axis] - before[axis];
  }
  return {padded(call, x, before, after)};
}

Views lower_eye_like(OperatorCall& call) {
  call.require_rank(0, 2, 2);
  const Term height = positions(call, call[0].shape[1]) - positions(call, call[0].shape[0], 1);
  return {height.of(Function::Equal, static_cast<double>(call.integer("k", 0)))
              .as(call.type("dtype", call[0].type))};
}

Views lower_one_hot(OperatorCall& call) {
  const std::size_t axis = axis_in(call.integer("axis", -1), call[0].rank() + 1);
  const Index depth =
      call.tracer.integers(call.tracer.cast(call.tracer.reshape(call[1], {}), Type::Int64))[0];
  call.require_shape(2, {2});
  const Term classes = positions(call, depth, call[0].rank() - axis);
  const Term indices = classes.like(call[0].with_axis(axis)).as(Type::Int64);
  const Term hot = indices.of(Function::Equal, classes) +
                   indices.of(Function::Equal, classes - static_cast<double>(depth));
  return {call.tracer.map(Function::Where, {hot, call[2].at(0, 1), call[2].at(0, 0)})};
}

Views lower_reverse_sequence(OperatorCall& call) {
  const View& x = call[0];
  const std::size_t time = axis_in(call.integer("time_axis", 0), x.rank());
  const std::size_t batch = axis_in(call.integer("batch_axis", 1), x.rank());
  if (time == batch) refuse("the two axes are the same");
  call.require_shape(1, {x.shape[batch]});
  const Term now = positions(call, x.shape[time], x.rank() - time - 1);
  const Term lengths =
      now.like(call[1]).in_shape(joined(call[1].shape, filled(x.rank() - batch - 1, 1)));
  const View sources = call.tracer.map(
      Function::Where, {lengths.of(Function::Greater, now), lengths - now - 1, now});
  return {call.apply("GatherElements", {x, sources.broadcast(x.shape)},
                     {{"axis", static_cast<Index>(time)}})};
}

/// An optional that has a tensor is that tensor.
Views lower_optional(OperatorCall& call) { return call.in; }

Views lower_optional_has_element(OperatorCall& call) {
  return {call.tracer.scalar(call[0] ? 1 : 0, Type::Bool)};
}

constexpr auto kRearranging = std::to_array<NativeOperator>({
    {"CenterCropPad", 2, 2, "axes", lower_centre_crop_pad},
    {"DepthToSpace", 1, 1, "blocksize mode", lower_blocks<true>},
    {"EyeLike", 1, 1, "dtype k", lower_eye_like},
    {"OneHot", 3, 3, "axis", lower_one_hot},
    {"OptionalGetElement", 1, 1, "", lower_optional},
    {"OptionalHasElement", 0, 1, "", lower_optional_has_element},
    {"ReverseSequence", 2, 2, "batch_axis time_axis", lower_reverse_sequence},
    {"SpaceToDepth", 1, 1, "blocksize mode", lower_blocks<false>},
});

}  // namespace

std::span<const NativeOperator> rearranging_operators() { return kRearranging; }

}  // namespace caper::graph::detail

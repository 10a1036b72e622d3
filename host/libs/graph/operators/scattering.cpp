// Operators that write elements at places which indices give.
#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

enum class Combination : std::uint8_t { Replace, Add, Multiply, Max, Min, Mean };

template <typename Lane>
Lane combined(Combination how, Lane old, Lane update) {
  // clang-format off
  switch (how) {
    case Combination::Replace: return update;
    case Combination::Multiply: return times(old, update);
    case Combination::Max: return old > update || is_nan(old) ? old : update;
    case Combination::Min: return old < update || is_nan(old) ? old : update;
    default: return plus(old, update);
  }
  // clang-format on
}

/// An integer is rounded down.
template <typename Lane>
Lane mean_of(Lane sum, Index count) {
  const auto divisor = static_cast<Lane>(count);
  if constexpr (std::signed_integral<Lane>) return sum / divisor - (sum % divisor < 0 ? 1 : 0);
  return sum / divisor;
}

/// `out` is row-major, and each place is the start of an equal run of the updates.
template <typename Lane>
void combine_runs(Combination how, const std::vector<Index>& places, const View& updates,
                  const View& out) {
  std::vector<Lane> values = read_all<Lane>(out);
  std::vector<Index> counts(how == Combination::Mean ? values.size() : 0, 1);
  Cursor reader(updates);
  std::vector<Lane> run = lanes<Lane>(updates.size() / std::ssize(places));
  for (const Index place : places) {
    reader.read(run);
    for (auto at = static_cast<std::size_t>(place); const Lane update : run) {
      values[at] = combined(how, values[at], update);
      if (!counts.empty()) ++counts[at];
      ++at;
    }
  }
  for (std::size_t i = 0; i < counts.size(); ++i) values[i] = mean_of(values[i], counts[i]);
  Cursor(out).write(values);
}

/// `find_places` gives offsets in the row-major result, from the indices.
View scatter(OperatorCall& call, const View& data, const View& indices, const View& updates,
             Combination how, const std::function<std::vector<Index>(const View&)>& find_places) {
  if (updates.type != data.type)
    refuse("the updates are {}, not {}", name_of(updates.type), name_of(data.type));
  require_indices(indices);
  const auto code = [how, find_places](const Views& in, const Views& out) {
    copy_elements(in[0], out[0]);
    if (in[2].size() == 0) return;
    const std::vector<Index> places = find_places(in[1]);
    if (how != Combination::Replace) {
      return with_lane(out[0].type, [&](auto lane) {
        combine_runs<decltype(lane)>(how, places, in[2], out[0]);
      });
    }
    const Index width = bytes_of(out[0].type);
    const auto bytes = static_cast<std::size_t>(in[2].size() / std::ssize(places) * width);
    for (const std::byte* run = in[2].data(); const Index place : places)
      std::memcpy(out[0].data() + place * width, std::exchange(run, run + bytes), bytes);
  };
  return call.tracer.on_host({data.type, data.shape},
                             {data, indices, call.tracer.row_major(updates)}, code);
}

Combination combination_of(const OperatorCall& call) {
  return static_cast<Combination>(
      call.choice("reduction", {"none", "add", "mul", "max", "min", "mean"}));
}

View scatter_along(OperatorCall& call, const View& data, const View& indices, const View& updates,
                   std::size_t axis, Combination how) {
  require_within(indices, data, axis);
  return scatter(call, data, indices, updates, how, [axis, shape = data.shape](const View& bound) {
    return element_offsets(shape, row_major_strides(shape), bound, axis);
  });
}

Views lower_scatter_elements(OperatorCall& call) {
  call.require_shape(2, call[1].shape);
  return {scatter_along(call, call[0], call[1], call[2],
                        axis_in(call.integer("axis", 0), call[0].rank()), combination_of(call))};
}

Views lower_scatter_nd(OperatorCall& call) {
  const Shape shape = call[0].shape;
  call.require_shape(2, tuples_shape(shape, call[1].shape, 0));
  return {
      scatter(call, call[0], call[1], call[2], combination_of(call), [shape](const View& bound) {
        return tuple_offsets(shape, row_major_strides(shape), bound, 0);
      })};
}

Views lower_tensor_scatter(OperatorCall& call) {
  const View& cache = call[0];
  const std::size_t axis = axis_in(call.integer("axis", -2), cache.rank());
  if (axis == 0) refuse("the axis can't be the batch's");
  call.require_rank(1, cache.rank(), cache.rank());
  call.require_shape(2, {cache.shape[0]});
  Term places = positions(call, call[1].shape[axis], cache.rank() - axis - 1);
  if (call[2])
    places =
        places + places.like(call[2]).in_shape(joined(call[2].shape, filled(cache.rank() - 1, 1)));
  if (call.choice("mode", {"linear", "circular"}) == 1)
    places = places.of(Function::Modulo, static_cast<double>(cache.shape[axis]));
  return {scatter_along(call, cache, places.broadcast(call[1].shape), call[1], axis,
                        Combination::Replace)};
}

Views lower_max_unpool(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  const View& x = call[0];
  call.require_rank(0, 3);
  call.require_shape(1, x.shape);
  call.require_shape(2, {x.rank()});
  const Window window = window_in(call, per_side(call, "kernel_shape", x.rank() - 2, 1));
  Shape shape = x.shape;
  for (std::size_t side = 0; side + 2 < x.rank(); ++side) {
    shape[side + 2] = (shape[side + 2] - 1) * window.stride[side] + window.kernel[side] -
                      window.before[side] - window.after[side];
  }
  if (call[2]) shape = tracer.integers(call[2]);
  const View zeros = tracer.scalar(0, x.type).broadcast({count_of(shape)});
  const View spread = scatter_along(call, zeros, tracer.reshape(call[1], {x.size()}),
                                    tracer.reshape(x, {x.size()}), 0, Combination::Replace);
  return {tracer.reshape(spread, shape)};
}

Views lower_col2im(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_rank(0, 3, 3);
  const Shape image = tracer.integers(call[1]);
  const Shape block = tracer.integers(call[2]);
  if (image.empty() || image.size() != block.size() || count_of(block) == 0)
    refuse("the blocks {} don't fit the image {}", text_of(block), text_of(image));
  const Shape planes{call[0].shape[0], call[0].shape[1] / count_of(block)};
  Shape whole = joined(planes, image);
  count_of(whole);
  const auto [window, counts] = window_of(call, whole, block);
  call.require_shape(0, {planes[0], planes[1] * count_of(block), count_of(counts)});
  for (std::size_t side = 0; side < image.size(); ++side)
    whole[side + 2] += window.before[side] + window.after[side];
  // Each element goes back to the place from which the patches of an image would have taken it.
  const Term places = positions(call, count_of(whole)).in_shape(whole);
  const View taken = patches_of(places, window, counts);
  const View sums = scatter_along(call, tracer.scalar(0, call[0].type).broadcast({places.size()}),
                                  tracer.reshape(taken, {taken.size()}),
                                  tracer.reshape(call[0], {taken.size()}), 0, Combination::Add);
  View out = tracer.reshape(sums, whole);
  for (std::size_t side = 0; side < image.size(); ++side)
    out = out.sliced(side + 2, window.before[side], image[side]);
  return {out};
}

constexpr auto kScattering = std::to_array<NativeOperator>({
    {"Col2Im", 3, 3, "dilations pads strides", lower_col2im},
    {"MaxUnpool", 2, 3, "kernel_shape pads strides", lower_max_unpool},
    {"Scatter", 3, 3, "axis", lower_scatter_elements},
    {"ScatterElements", 3, 3, "axis reduction", lower_scatter_elements},
    {"ScatterND", 3, 3, "reduction", lower_scatter_nd},
    {"TensorScatter", 2, 3, "axis mode", lower_tensor_scatter},
});

}  // namespace

std::span<const NativeOperator> scattering_operators() { return kScattering; }

}  // namespace caper::graph::detail

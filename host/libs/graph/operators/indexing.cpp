// Operators that move elements.
#include <algorithm>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/operators.hpp"

namespace caper::graph::detail {
namespace {

Index position_in(Index index, Index size) {
  if (index < -size || index >= size) refuse("the index {} is outside an axis of {}", index, size);
  return index < 0 ? index + size : index;
}

/// Copies the slices along the axes from `first_axis` on that begin at these offsets.
void copy_slices(const View& data, std::size_t first_axis, const std::vector<Index>& offsets,
                 const View& out) {
  View slice = data;
  slice.shape = part_of(data.shape, first_axis, data.rank());
  slice.strides = part_of(data.strides, first_axis, data.rank());
  View target = slice;
  target.strides = row_major_strides(slice.shape);
  target.base = out.data();
  target.offset = 0;
  const Index length = slice.size();
  const Index width = bytes_of(out.type);
  const bool contiguous = slice.is_row_major();
  const std::byte* const source = data.data();
  for (const Index offset : offsets) {
    if (contiguous) {
      std::memcpy(target.base + target.offset * width, source + offset * width,
                  static_cast<std::size_t>(length * width));
    } else {
      slice.offset = data.offset + offset;
      copy_elements(slice, target);
    }
    target.offset += length;
  }
}

void gather_slices(const View& data, const View& indices, const View& out, std::size_t axis) {
  std::vector<Index> offsets;
  const std::vector<Index> chosen = read_all<Index>(indices);
  for (const Index start :
       offsets_of(part_of(data.shape, 0, axis), part_of(data.strides, 0, axis))) {
    for (const Index index : chosen)
      offsets.push_back(start + position_in(index, data.shape[axis]) * data.strides[axis]);
  }
  copy_slices(data, axis + 1, offsets, out);
}

Views lower_gather(OperatorCall& call) {
  require_indices(call[1]);
  return {gather(call.tracer, call[0], call[1], axis_in(call.integer("axis", 0), call[0].rank()))};
}

Views lower_gather_elements(OperatorCall& call) {
  require_indices(call[1]);
  const std::size_t axis = axis_in(call.integer("axis", 0), call[0].rank());
  require_within(call[1], call[0], axis);
  const auto code = [axis](const Views& in, const Views& out) {
    copy_slices(in[0], in[0].rank(), element_offsets(in[0].shape, in[0].strides, in[1], axis),
                out[0]);
  };
  return {call.tracer.on_host({call[0].type, call[1].shape}, call.in, code)};
}

Views lower_gather_nd(OperatorCall& call) {
  require_indices(call[1]);
  const auto batch = static_cast<std::size_t>(call.integer("batch_dims", 0));
  const auto code = [batch](const Views& in, const Views& out) {
    copy_slices(in[0], batch + static_cast<std::size_t>(in[1].shape.back()),
                tuple_offsets(in[0].shape, in[0].strides, in[1], batch), out[0]);
  };
  return {call.tracer.on_host({call[0].type, tuples_shape(call[0].shape, call[1].shape, batch)},
                              call.in, code)};
}

Views lower_concat(OperatorCall& call) {
  call.require_one_type();
  return {call.tracer.concatenate(call.in, axis_in(call.integer("axis"), call[0].rank()))};
}

Views lower_tile(OperatorCall& call) {
  View x = call[0];
  call.require_shape(1, {x.rank()});
  const Shape repeats = call.tracer.integers(call[1]);
  for (std::size_t axis = 0; axis < repeats.size(); ++axis) {
    if (repeats[axis] == 1) continue;
    Shape shape = x.shape;
    x = x.with_axis(axis);
    x.shape[axis] = repeats[axis];
    count_of(x.shape);
    shape[axis] *= repeats[axis];
    x = call.tracer.reshape(x, shape);
  }
  return {x};
}

/// Where each position from -`before` on takes its element from.
Shape padding_sources(const std::string& mode, Index size, Index before, Index count) {
  if (mode != "edge" && mode != "wrap" && mode != "reflect") refuse("there is no mode {}", mode);
  if (size == 0) refuse("an empty axis can't be padded in the mode {}", mode);
  const Index period = mode == "wrap" ? size : std::max<Index>(2 * size - 2, 1);
  Shape sources = filled(static_cast<std::size_t>(count_of({count})), 0);
  Index position = -before;
  for (Index& source : sources) {
    const Index phase = (position % period + period) % period;
    source = mode == "edge" ? std::clamp<Index>(position, 0, size - 1)
             : phase < size ? phase
                            : period - phase;
    ++position;
  }
  return sources;
}

Views lower_pad(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  View x = call[0];
  const Shape axes = call[3] ? tracer.integers(call[3]) : counting(0, x.rank());
  call.require_shape(1, {2 * axes.size()});
  const Shape pads = tracer.integers(call[1]);
  const std::string mode = call.text("mode", "constant");
  const View value = call[2] && call[2].size() > 0
                         ? tracer.cast(tracer.reshape(call[2], {}), x.type)
                         : tracer.scalar(0, x.type);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_in(axes[i], x.rank());
    const auto bounded = [](Index pad) { return std::clamp(pad, -kMostElements, kMostElements); };
    Index before = bounded(pads[i]);
    Index after = bounded(pads[i + axes.size()]);
    // What one end takes beyond the data comes off the other's constant padding.
    for (const auto& [cut, other] : {std::pair(&before, &after), std::pair(&after, &before)}) {
      const Index beyond = std::min(-*cut - x.shape[axis], *other);
      if (mode != "constant" || beyond <= 0) continue;
      *cut += beyond;
      *other -= beyond;
    }
    const Index kept = x.shape[axis] + std::min<Index>(before, 0) + std::min<Index>(after, 0);
    if (kept < 0) refuse("the pads {} take more than {} has", text_of(pads), text_of(x.shape));
    x = x.sliced(axis, std::max<Index>(-before, 0), kept);
    const Shape added{std::max<Index>(before, 0), std::max<Index>(after, 0)};
    if (added == Shape{0, 0}) continue;
    if (mode != "constant") {
      const Shape sources = padding_sources(mode, kept, added[0], added[0] + kept + added[1]);
      x = gather(tracer, x, tracer.list(sources), axis);
      continue;
    }
    const auto border = [&](Index count) {
      Shape shape = x.shape;
      shape[axis] = count;
      return value.broadcast(shape);
    };
    x = tracer.concatenate({border(added[0]), x, border(added[1])}, axis);
  }
  return {x};
}

Views lower_trilu(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_rank(0, 2);
  const View& x = call[0];
  // How far each element lies above the diagonal.
  const auto places = [&](Index axis) {
    return tracer.list(counting(0, static_cast<std::size_t>(x.extent(axis))));
  };
  const View height = tracer.map(Function::Subtract, {places(-1), places(-2).with_axis(1)});
  const View k = call[1] ? tracer.reshape(call[1], {}) : tracer.scalar(0, Type::Int64);
  const View kept =
      tracer.map(Function::GreaterOrEqual,
                 call.flag("upper", true) ? Views{height, k} : Views{k, height}, Type::Bool);
  return {tracer.map(Function::Where, {kept, x, tracer.scalar(0, x.type)})};
}

constexpr auto kIndexing = std::to_array<NativeOperator>({
    {"Concat", 1, NativeOperator::kMany, "axis", lower_concat},
    {"Gather", 2, 2, "axis", lower_gather},
    {"GatherElements", 2, 2, "axis", lower_gather_elements},
    {"GatherND", 2, 2, "batch_dims", lower_gather_nd},
    {"Pad", 2, 4, "mode", lower_pad},
    {"Tile", 2, 2, "", lower_tile},
    {"Trilu", 1, 2, "upper", lower_trilu},
});

}  // namespace

View gather(Tracer& tracer, const View& data, const View& indices, std::size_t axis) {
  const Shape shape = joined(joined(part_of(data.shape, 0, axis), indices.shape),
                             part_of(data.shape, axis + 1, data.rank()));
  if (tracer.program.is_constant(indices) && indices.size() == 1) {
    const Index position = position_in(tracer.integers(indices)[0], data.shape[axis]);
    return tracer.reshape(data.at(axis, position), shape);
  }
  return tracer.on_host(
      {data.type, shape}, {data, indices},
      [axis](const Views& in, const Views& out) { gather_slices(in[0], in[1], out[0], axis); });
}

void require_indices(const View& indices) {
  if (indices.type == Type::Int32 || indices.type == Type::Int64) return;
  refuse("the indices are {}, not int32 or int64", name_of(indices.type));
}

void require_within(const View& indices, const View& data, std::size_t axis) {
  bool fits = indices.rank() == data.rank();
  for (std::size_t other = 0; fits && other < data.rank(); ++other)
    fits = other == axis || indices.shape[other] <= data.shape[other];
  if (!fits) refuse("the indices {} pass the data {}", text_of(indices.shape), text_of(data.shape));
}

std::vector<Index> element_offsets(const Shape& shape, Shape strides, const View& indices,
                                   std::size_t axis) {
  const Index stride = std::exchange(strides[axis], 0);
  std::vector<Index> offsets = offsets_of(indices.shape, strides);
  for (std::size_t i = 0; const Index index : read_all<Index>(indices))
    offsets[i++] += position_in(index, shape[axis]) * stride;
  return offsets;
}

Shape tuples_shape(const Shape& data, const Shape& indices, std::size_t batch) {
  if (batch >= indices.size() || batch + static_cast<std::size_t>(indices.back()) > data.size() ||
      part_of(indices, 0, batch) != part_of(data, 0, batch))
    refuse("the indices {} don't fit the data {}", text_of(indices), text_of(data));
  return joined(part_of(indices, 0, indices.size() - 1),
                part_of(data, batch + static_cast<std::size_t>(indices.back()), data.size()));
}

std::vector<Index> tuple_offsets(const Shape& shape, const Shape& strides, const View& indices,
                                 std::size_t batch) {
  const std::size_t outer = indices.rank() - 1;
  std::vector<Index> offsets =
      offsets_of(part_of(indices.shape, 0, outer),
                 joined(part_of(strides, 0, batch), filled(outer - batch, 0)));
  const std::vector<Index> all = read_all<Index>(indices);
  const std::size_t end = batch + static_cast<std::size_t>(indices.shape.back());
  for (const Index* index = all.data(); Index & offset : offsets) {
    for (std::size_t axis = batch; axis < end; ++axis)
      offset += position_in(*index++, shape[axis]) * strides[axis];
  }
  return offsets;
}

View padded(OperatorCall& call, const View& x, const Shape& before, const Shape& after,
            const View& value) {
  return call.apply("Pad", {x, call.tracer.list(joined(before, after)), value});
}

std::span<const NativeOperator> indexing_operators() { return kIndexing; }

}  // namespace caper::graph::detail

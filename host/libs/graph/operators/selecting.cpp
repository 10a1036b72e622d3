// Operators that choose elements by their values. Most of their outputs' shapes depend on those.
#include <numeric>

#include "host/libs/graph/kernels/cursor.hpp"
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

using Lists = std::vector<std::vector<Index>>;

/// Lists of integers that `find` makes: once in planning, for their lengths, and again as a layer.
Views found_lists(OperatorCall& call, const Views& in,
                  const std::function<Lists(const Views&)>& find) {
  Views known;
  for (const View& view : in) known.push_back(View::of(call.tracer.evaluate(view)));
  Views out;
  for (const std::vector<Index>& list : find(known))
    out.push_back(call.tracer.temporary(Type::Int64, {list.size()}));
  call.tracer.emit({.in = in, .out = out, .code = [find](const Views& from, const Views& to) {
                      const Lists lists = find(from);
                      for (std::size_t i = 0; i < to.size(); ++i) {
                        if (std::ssize(lists[i]) != to[i].size())
                          refuse("an input changed during the run");
                        Cursor(to[i]).write(lists[i]);
                      }
                    }});
  return out;
}

/// The row-major offsets of the elements that are not 0.
Term nonzero_offsets(OperatorCall& call, const View& x) {
  const auto find = [](const Views& in) {
    Lists offsets(1);
    for (Index offset = 0; const double value : read_all<double>(in[0])) {
      if (value != 0) offsets[0].push_back(offset);
      ++offset;
    }
    return offsets;
  };
  return {call, found_lists(call, {x}, find)[0]};
}

Views lower_non_zero(OperatorCall& call) {
  const Shape& shape = call[0].shape;
  const auto column = [&](const Shape& values) { return call.tracer.list(values).with_axis(1); };
  return {(nonzero_offsets(call, call[0]) / column(row_major_strides(shape)))
              .of(Function::Remainder, column(shape))};
}

/// The input with the axis that the operator works along, or else flattened.
std::pair<View, std::size_t> along_axis_or_flat(OperatorCall& call) {
  if (!call.has("axis")) return {call.tracer.reshape(call[0], {call[0].size()}), 0};
  return {call[0], axis_in(call.integer("axis"), call[0].rank())};
}

Views lower_compress(OperatorCall& call) {
  call.require_rank(1, 1, 1);
  const auto [x, axis] = along_axis_or_flat(call);
  return {gather(call.tracer, x, nonzero_offsets(call, call[1]), axis)};
}

/// NaN comes after every number.
template <typename Lane>
bool comes_before(Lane a, Lane b) {
  return a < b || (is_nan(b) && !is_nan(a));
}

/// Of the rows: where each distinct one first occurs, which of those each is, and their counts.
template <typename Lane>
Lists distinct_rows(const View& rows, bool sorted) {
  const auto less = [](const std::vector<Lane>& a, const std::vector<Lane>& b) {
    return std::ranges::lexicographical_compare(a, b, comes_before<Lane>);
  };
  std::map<std::vector<Lane>, std::vector<Index>, decltype(less)> places;
  for (Index row = 0; row < rows.shape[0]; ++row)
    places[read_all<Lane>(rows.at(0, row))].push_back(row);
  Lists groups;
  for (auto& entry : places) groups.push_back(std::move(entry.second));
  if (!sorted) std::ranges::sort(groups);
  Lists lists{{}, lanes<Index>(rows.shape[0]), {}};
  for (const std::vector<Index>& group : groups) {
    for (const Index row : group) lists[1][static_cast<std::size_t>(row)] = std::ssize(lists[0]);
    lists[0].push_back(group[0]);
    lists[2].push_back(std::ssize(group));
  }
  return lists;
}

Views lower_unique(OperatorCall& call) {
  const auto [x, axis] = along_axis_or_flat(call);
  const auto find = [sorted = call.flag("sorted", true)](const Views& in) {
    Lists lists;
    with_lane(in[0].type, [&](auto lane) { lists = distinct_rows<decltype(lane)>(in[0], sorted); });
    return lists;
  };
  const Views lists = found_lists(call, {x.permuted(with_first(axis, x.rank()))}, find);
  return {gather(call.tracer, x, lists[0], axis), lists[0], lists[1], lists[2]};
}

/// Along the last axis. Of equal elements, the earlier comes first.
template <typename Lane>
void write_top(const View& x, const View& indices, bool largest) {
  Cursor reader(x);
  Cursor writer(indices);
  std::vector<Lane> row = lanes<Lane>(x.shape.back());
  std::vector<Index> order(row.size());
  const Index count = indices.shape.back();
  for (Index left = indices.size(); left > 0; left -= count) {
    reader.read(row);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + count, [&](Index i, Index j) {
      const Lane a = row[static_cast<std::size_t>(largest ? j : i)];
      const Lane b = row[static_cast<std::size_t>(largest ? i : j)];
      return comes_before(a, b) || (!comes_before(b, a) && i < j);
    });
    writer.write(order.data(), count);
  }
}

Views lower_top_k(OperatorCall& call) {
  const View& x = call[0];
  const std::size_t axis = axis_in(call.integer("axis", -1), x.rank());
  Shape shape = x.shape;
  shape[axis] = call.scalar_integer(1);
  if (shape[axis] < 0 || shape[axis] > x.shape[axis])
    refuse("k is {}, and the axis has {} elements", shape[axis], x.shape[axis]);
  const auto code = [order = with_last({axis}, x.rank()), largest = call.flag("largest", true)](
                        const Views& in, const Views& out) {
    with_lane(in[0].type, [&](auto lane) {
      write_top<decltype(lane)>(in[0].permuted(order), out[0].permuted(order), largest);
    });
  };
  const View indices = call.tracer.on_host({Type::Int64, shape}, {x}, code);
  return {call.apply("GatherElements", {x, indices}, {{"axis", static_cast<Index>(axis)}}),
          indices};
}

Views lower_hardmax(OperatorCall& call) {
  const std::size_t axis = axis_in(call.integer("axis", -1), call[0].rank());
  Term x(call, call[0]);
  if (x.size() == 0) return {x};
  if (call.flag("flatten")) x = x.like(flattened_from(call.tracer, x, axis));
  const Term chosen = positions(call, x.shape[axis], x.rank() - axis - 1)
                          .of(Function::Equal, x.reduced(Reduction::ArgMax, {axis}));
  return {chosen.as(x.type).in_shape(call[0].shape)};
}

/// In float32, as exporters' thresholds are, so that an overlap of just the threshold is kept.
struct Box {
  Box(const float* numbers, bool centred) {
    for (const std::size_t side : {0U, 1U}) {
      const float a = numbers[side];
      const float b = numbers[side + 2];
      low[side] = centred ? a - b / 2 : std::min(a, b);
      high[side] = centred ? a + b / 2 : std::max(a, b);
    }
  }

  [[nodiscard]] float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
  /// The intersection over the union.
  [[nodiscard]] float overlap(const Box& other) const {
    float shared = 1;
    for (const std::size_t side : {0U, 1U})
      shared *= std::max(
          std::min(high[side], other.high[side]) - std::max(low[side], other.low[side]), 0.0F);
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }

  std::array<float, 2> low{};
  std::array<float, 2> high{};
};

struct Suppression {
  /// The batch, the class and the box of each that is kept.
  Lists operator()(const Views& in) const {
    Lists found(1);
    for (Index batch = 0; batch < in[1].shape[0]; ++batch) {
      const std::vector<float> corners = read_all<float>(in[0].at(0, batch));
      for (Index kind = 0; kind < in[1].shape[1]; ++kind) {
        for (const Index box : kept(corners, read_all<float>(in[1].at(0, batch).at(0, kind))))
          found[0].insert(found[0].end(), {batch, kind, box});
      }
    }
    return found;
  }

  [[nodiscard]] std::vector<Index> kept(const std::vector<float>& corners,
                                        const std::vector<float>& scores) const {
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      if (!least_score || scores[i] > *least_score) order.push_back(i);
    }
    std::ranges::stable_sort(
        order, [&](std::size_t i, std::size_t j) { return comes_before(scores[j], scores[i]); });
    std::vector<Box> boxes;
    std::vector<Index> chosen;
    for (const std::size_t i : order) {
      if (std::ssize(chosen) >= most) break;
      const Box box(&corners[4 * i], centred);
      if (std::ranges::any_of(boxes,
                              [&](const Box& other) { return box.overlap(other) > most_overlap; }))
        continue;
      boxes.push_back(box);
      chosen.push_back(static_cast<Index>(i));
    }
    return chosen;
  }

  bool centred;
  Index most;
  double most_overlap;
  std::optional<double> least_score;
};

Views lower_non_max_suppression(OperatorCall& call) {
  Tracer& tracer = call.tracer;
  call.require_rank(1, 3, 3);
  call.require_shape(0, {call[1].shape[0], call[1].shape[2], 4});
  const Suppression suppression{call.flag("center_point_box"), call[2] ? call.scalar_integer(2) : 0,
                                call[3] ? tracer.number(call[3]) : 0,
                                call[4] ? std::optional(tracer.number(call[4])) : std::nullopt};
  const View list = found_lists(call, {call[0], call[1]}, suppression)[0];
  return {tracer.reshape(list, {list.size() / 3, 3})};
}

constexpr auto kSelecting = std::to_array<NativeOperator>({
    {"Compress", 2, 2, "axis", lower_compress},
    {"Hardmax", 1, 1, "axis flatten", lower_hardmax},
    {"NonMaxSuppression", 2, 5, "center_point_box", lower_non_max_suppression},
    {"NonZero", 1, 1, "", lower_non_zero},
    {"TopK", 2, 2, "axis largest sorted", lower_top_k, 2},
    {"Unique", 1, 1, "axis sorted", lower_unique, 4},
});

}  // namespace

std::span<const NativeOperator> selecting_operators() { return kSelecting; }

}  // namespace caper::graph::detail

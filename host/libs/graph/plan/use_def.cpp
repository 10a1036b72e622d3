#include "host/libs/graph/plan/use_def.hpp"

#include <algorithm>
#include <ranges>

#include "host/libs/graph/kernels/cursor.hpp"

namespace caper::graph::detail {

UseDef::UseDef(Program& program) : program_(program), uses_(program.buffers.size()) {
  for (Step& step : program.steps) {
    for (const View& view : step.in) {
      if (view) ++uses_[static_cast<std::size_t>(view.buffer)].readers;
    }
    for (const View& view : step.out) {
      Use& use = uses_[static_cast<std::size_t>(view.buffer)];
      use.writer = &step;
      ++use.writers;
    }
  }
}

const UseDef::Use* UseDef::use_of(const View& view) const {
  return view && view.buffer < std::ssize(uses_) ? &uses_[static_cast<std::size_t>(view.buffer)]
                                                 : nullptr;
}

Step* UseDef::writer_of(const View& view) const {
  const Use* use = use_of(view);
  return use != nullptr && use->writers == 1 ? use->writer : nullptr;
}

Step* UseDef::producer_of(const View& view) const {
  Step* step = writer_of(view);
  return step != nullptr && step->out.size() == 1 && step->out[0] == view ? step : nullptr;
}

Step* UseDef::producer_of(const View& view, Kind kind) const {
  Step* step = producer_of(view);
  return step != nullptr && step->kind == kind ? step : nullptr;
}

Step* UseDef::producer_of(const View& view, Function function) const {
  Step* step = producer_of(view);
  return step != nullptr && step->is(function) ? step : nullptr;
}

bool UseDef::has_uses(const View& view, Index operands) const {
  const Use* use = use_of(view);
  return use != nullptr && use->readers == operands &&
         program_.buffer_of(view).kind == Buffer::Kind::Temporary;
}

std::optional<double> UseDef::scalar(const View& view) const {
  if (!program_.is_constant(view) || view.size() != 1) return std::nullopt;
  return read_all<double>(program_.bound(view))[0];
}

void UseDef::moved(const Step& from, Step& to) {
  for (const View& view : from.out) uses_[static_cast<std::size_t>(view.buffer)].writer = &to;
}

std::optional<Shape> permutation_between(const View& from, const View& to) {
  if (from.rank() != to.rank()) return std::nullopt;
  Shape order;
  Shape unused = counting(0, from.rank());
  for (std::size_t axis = 0; axis < to.rank(); ++axis) {
    const auto match = std::ranges::find_if(unused, [&](Index candidate) {
      return from.extent(candidate) == to.shape[axis] &&
             (to.shape[axis] == 1 ||
              from.strides[static_cast<std::size_t>(candidate)] == to.strides[axis]);
    });
    if (match == unused.end()) return std::nullopt;
    order.push_back(*match);
    unused.erase(match);
  }
  return from.permuted(order) == to ? std::optional(order) : std::nullopt;
}

std::optional<View> seen_through(const View& view, const View& result, const View& operand) {
  if (operand.shape != result.shape) return std::nullopt;
  if (view == result) return operand;
  const Shape order = view.stride_order();
  const Shape its_order = result.stride_order();
  const View in_order = view.permuted(order);
  if (view.offset != result.offset || view.size() != result.size() || !in_order.is_row_major() ||
      !result.permuted(its_order).is_row_major())
    return std::nullopt;
  const std::optional<View> source = operand.permuted(its_order).reshaped(in_order.shape);
  return source ? std::optional(source->permuted(inverse_of(order))) : std::nullopt;
}

void name_as_part(Step& fused, const std::string& operation) {
  if (("+" + fused.operation + "+").find("+" + operation + "+") == std::string::npos)
    fused.operation += "+" + operation;
}

void remove_dead_steps(Program& program) {
  std::vector<bool> read(program.buffers.size());
  const auto matters = [&](const View& view) {
    return read[static_cast<std::size_t>(view.buffer)] ||
           program.buffer_of(view).kind != Buffer::Kind::Temporary;
  };
  for (Step& step : std::views::reverse(program.steps)) {
    if (std::ranges::none_of(step.out, matters)) step.out.clear();
    for (const View& view : step.in) {
      if (view && !step.out.empty()) read[static_cast<std::size_t>(view.buffer)] = true;
    }
  }
  std::erase_if(program.steps, [](const Step& step) { return step.out.empty(); });
}

}  // namespace caper::graph::detail

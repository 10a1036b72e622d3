#include "afu/tensor/isa/plan/row_plan.hpp"

#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {
namespace {

int passes_over_a_row(Feature code) {
  if (code == Feature::Softmax || code == Feature::LayerNorm) return 3;
  return code == Feature::RmsNorm || code == Feature::L2Normalise || code == Feature::Moments ? 2
                                                                                              : 1;
}

}  // namespace

RowPlan::RowPlan(const Operation& its_operation, const MachineConfig& its_config)
    : Plan(its_operation, its_config), passes_(passes_over_a_row(its_operation.code)) {
  if (product(operation.tensors[kOutput].shape) == 0) return;
  if (operation.code == Feature::Rotary) pair_halves();
  shape_ = operation.tensors[kInput].shape;
  if (product(shape_) == 0) {
    std::fill(shape_.begin() + static_cast<Index>(first_row_axis()), shape_.end(), 0);
  }
  grid_ = Grid(shape_, choose_tile());
  pieces_ = product(grid_.counts(), first_row_axis());
  steps_ = grid_.count() * (holds_rows() ? 1 : passes_);
}

bool RowPlan::reduces() const { return reduces_rows(operation.code); }

/// Splits each row in two: the first element of each rotated pair, and the second.
void RowPlan::pair_halves() {
  const Index half = operation.tensors[kInput].shape[kColumn] / 2;
  operation.axes = 2;
  for (std::size_t slot = 0; slot < kCommonSlots; ++slot) {
    View& view = operation.tensors[slot];
    const Index stride = view.strides[kColumn];
    view = picked(view, {1, 2, 3, 4, 0, 5});
    if (slot > kInput) continue;
    view.shape[kRow] = 2;
    view.shape[kColumn] = half;
    view.strides[kRow] = operation.has(kInterleaved) ? stride : stride * half;
    view.strides[kColumn] = operation.has(kInterleaved) ? 2 * stride : stride;
  }
}

Dims RowPlan::choose_tile() const {
  constexpr Index kStreamedTile = 16384;
  constexpr Index kElementsInLine = 32;
  const Dims& strides = operation.tensors[kInput].strides;
  Dims tile = shape_;
  for (Index& size : tile) size = std::max<Index>(size, 1);
  const auto shrink = [&](std::size_t axis, Index most, Index least) {
    if (product(tile) <= most) return;
    const Index fitting = most / (product(tile) / tile[axis]);
    const Index whole_lines = fitting > kElementsInLine ? fitting / 32 * 32 : fitting;
    tile[axis] = std::min(tile[axis], std::max(whole_lines, least));
  };
  for (std::size_t axis = 0; axis < first_row_axis(); ++axis) {
    // Rows that lie side by side are taken together, or each element would cost a line.
    const bool side_by_side = strides[axis] == 1 && operation.code != Feature::Rotary &&
                              std::ranges::count(strides, 1) == 1;
    shrink(axis, std::min(config.capacity, kStreamedTile), side_by_side ? kElementsInLine : 1);
  }
  for (std::size_t axis = first_row_axis(); axis < kRank; ++axis) shrink(axis, config.capacity, 1);
  return tile;
}

void RowPlan::describe(Index number, Step& step) {
  const std::size_t split = first_row_axis();
  const Index steps_for_rows = steps_in_chain();
  const Index piece = number % pieces_;
  grid_.locate(piece, step, split);
  grid_.locate(number / steps_for_rows, step, 0, split);
  step.pass = static_cast<int>(number % steps_for_rows / pieces_);
  step.first = piece == 0;
  step.last = piece + 1 == pieces_;

  const bool ending = holds_rows() || step.pass + 1 == passes_;
  const Traits& traits = traits_of(operation.code);
  for (std::size_t slot = 0; slot < traits.roles.size(); ++slot) {
    if (!operation.tensors[slot]) continue;
    if (!traits.roles[slot].output) {
      if (slot == kInput || ending) load(step, slot);
    } else if (ending && !reduces()) {
      store(step, slot);
    } else if (ending && step.last) {
      Dims extent = step.extent;
      std::fill(extent.begin() + static_cast<Index>(split), extent.end(), 1);
      store(step, slot, StridedRegion(operation.tensors[slot], step.origin, extent));
    }
  }
  use_vector_unit(step, product(step.extent, 0, split), product(step.extent, split),
                  holds_rows() ? traits.cost : divide_up(traits.cost, passes_));
}

}  // namespace caper::tensor::core

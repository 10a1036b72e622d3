#include "afu/tensor/isa/plan/plan.hpp"

#include "afu/tensor/isa/plan/attention_plan.hpp"
#include "afu/tensor/isa/plan/embedding_plan.hpp"
#include "afu/tensor/isa/plan/map_plan.hpp"
#include "afu/tensor/isa/plan/pool_plan.hpp"
#include "afu/tensor/isa/plan/product_plan.hpp"
#include "afu/tensor/isa/plan/row_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {

Grid::Grid(const Dims& shape, const Dims& tile) : shape_(shape), tile_(tile) {
  // An empty dimension that is summed over still takes a step, which makes the sum of nothing.
  for (std::size_t axis = 0; axis < kRank; ++axis) {
    counts_[axis] = shape[axis] == 0 ? 1 : divide_up(shape[axis], tile[axis]);
  }
}

Index Grid::locate(Index number, Step& step, std::size_t first, std::size_t end) const {
  for (std::size_t axis = end; axis-- > first;) {
    step.origin[axis] = 0;
    if (counts_[axis] > 1) {
      step.origin[axis] = number % counts_[axis] * tile_[axis];
      number /= counts_[axis];
    }
    step.extent[axis] = std::min(tile_[axis], shape_[axis] - step.origin[axis]);
  }
  return number;
}

void Plan::clear(Step& step) {
  step.inputs = step.lookups = step.loads = step.stores = 0;
  step.pass = 0;
  step.first = step.last = true;
  step.follows_vector = false;
  step.cost = {};
  step.gather.count = 0;
}

void Plan::advance(Step& step) {
  clear(step);
  describe(next_++, step);
}

bool Plan::load(Step& step, std::size_t slot, const StridedRegion& region) {
  step.regions[slot] = region;
  step.inputs |= slot_bit(slot);
  if ((held_ & slot_bit(slot)) != 0 && region.holds_the_same_as(held_regions_[slot])) return false;
  held_ |= slot_bit(slot);
  held_regions_[slot] = region;
  step.loads |= slot_bit(slot);
  return true;
}

void Plan::store(Step& step, std::size_t slot, const StridedRegion& region) {
  step.regions[slot] = region;
  step.stores |= slot_bit(slot);
}

// As hdl/tensor/tensor_feeder.sv: a sum must leave the array before it can enter again.
void Plan::multiply(Step& step, Index rows, Index depth, Index columns, Index count) const {
  const Index size = config.array;
  const Index passes =
      count * std::max<Index>(divide_up(depth, size), 1) * divide_up(columns, size);
  step.cost.busy_cycles = passes * config.passes * rows;
  step.cost.array_cycles = passes * config.passes * std::max(rows, size + 2) + 2 * size + 4;
  step.cost.multiply_adds = count * rows * depth * columns;
}

void Plan::use_vector_unit(Step& step, Index rows, Index length, Index cost) const {
  constexpr Index kPipeline = 4;
  step.cost.vector_cycles += rows * divide_up(length, config.lanes) * cost + kPipeline;
  step.cost.lane_operations += rows * length * cost;
}

Index Plan::halved(Index size) const {
  const Index unit = std::max<Index>(config.array, 32);
  return round_up(divide_up(size, 2), size > unit ? unit : 1);
}

std::unique_ptr<Plan> plan_for(const Operation& operation, const MachineConfig& config) {
  switch (traits_of(operation.code).family) {
    case Family::Product:
      return std::make_unique<ProductPlan>(operation, config);
    case Family::Embedding:
      return std::make_unique<EmbeddingPlan>(operation, config);
    case Family::Row:
      return std::make_unique<RowPlan>(operation, config);
    case Family::Pool:
      return std::make_unique<PoolPlan>(operation, config);
    case Family::Attention:
      return std::make_unique<AttentionPlan>(operation, config);
    default:
      return std::make_unique<MapPlan>(operation, config);
  }
}

}  // namespace caper::tensor::core

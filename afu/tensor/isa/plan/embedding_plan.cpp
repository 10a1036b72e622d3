#include "afu/tensor/isa/plan/embedding_plan.hpp"

#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {

EmbeddingPlan::EmbeddingPlan(const Operation& its_operation, const MachineConfig& its_config)
    : Plan(its_operation, its_config) {
  constexpr Index kMostEntries = 256;
  const Dims& output = operation.tensors[kOutput].shape;
  if (product(output) == 0) return;
  shape_ = {1, 1, 1, output[kRow], output[kColumn], operation.tensors[entries()].shape[kColumn]};
  Dims tile = shape_;
  for (;;) {
    const Index rows = tile[kBag] * std::max<Index>(tile[kEntry], 1);
    if (rows <= kMostEntries && rows * round_up(tile[kElement], config.array) <= config.capacity) {
      break;
    }
    const std::size_t axis = tile[kBag] > 1 ? kBag : tile[kEntry] > 1 ? kEntry : kElement;
    tile[axis] = halved(tile[axis]);
  }
  grid_ = Grid(shape_, tile);
  steps_ = grid_.count();
}

std::size_t EmbeddingPlan::entries() const {
  return operation.tensors[kIndices] ? kIndices : kTable;
}

void EmbeddingPlan::describe(Index number, Step& step) {
  grid_.locate(number, step);
  const Dims& at = step.origin;
  const Dims& size = step.extent;
  const auto& tensors = operation.tensors;
  step.first = at[kEntry] == 0;
  step.last = at[kEntry] + size[kEntry] == shape_[kEntry];

  step.inputs = step.lookups = slot_bit(entries());
  step.regions[entries()] = StridedRegion(tensors[entries()], {0, 0, 0, 0, at[kBag], at[kEntry]},
                                          {1, 1, 1, 1, size[kBag], size[kEntry]});
  step.gather = {.count = size[kBag] * size[kEntry],
                 .each = StridedRegion(tensors[kRowLayout], {0, 0, 0, 0, 0, at[kElement]},
                                       {1, 1, 1, 1, 1, size[kElement]}),
                 .indexed = entries() == kIndices};
  // The adders stand in the array's place in the pipeline.
  use_vector_unit(step, size[kBag] * std::max<Index>(size[kEntry], 1), size[kElement], 1);
  std::swap(step.cost.array_cycles, step.cost.vector_cycles);
  if (!step.last) return;

  store(step, kOutput,
        StridedRegion(tensors[kOutput], {0, 0, 0, 0, at[kBag], at[kElement]},
                      {1, 1, 1, 1, size[kBag], size[kElement]}));
  const bool together = step.regions[kOutput].local[kColumn] <= 1;
  use_vector_unit(step, together ? size[kBag] : size[kBag] * size[kElement],
                  together ? size[kElement] : 1, 1);
}

}  // namespace caper::tensor::core

#include "afu/tensor/isa/plan/pool_plan.hpp"

#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {

PoolPlan::PoolPlan(const Operation& its_operation, const MachineConfig& its_config)
    : Plan(its_operation, its_config) {
  const Dims& shape = operation.tensors[kOutput].shape;
  if (product(shape) == 0) return;
  const Window& window = operation.window;
  const Index fewest_channels = operation.tensors[kInput].strides[kChannel] == 1 ? 256 : 16;
  Dims tile = shape;
  while (product({tile[kImage], tile[kChannel], span_of(window, 0, tile[kHeight]),
                  span_of(window, 1, tile[kWidth]), 1, 1}) > config.capacity) {
    std::size_t axis = kChannel;
    if (tile[kImage] > 1) {
      axis = kImage;
    } else if (tile[kChannel] <= fewest_channels && tile[kHeight] * tile[kWidth] > 1) {
      axis = tile[kHeight] > 1 ? kHeight : kWidth;
    }
    tile[axis] = halved(tile[axis]);
  }
  grid_ = Grid(shape, tile);
  steps_ = grid_.count();
}

Patch PoolPlan::patch(const Step& step, std::size_t side) const {
  return patch_of(operation.window, side, step.origin[kHeight + side], step.extent[kHeight + side],
                  operation.tensors[kInput].shape[kHeight + side]);
}

void PoolPlan::describe(Index number, Step& step) {
  grid_.locate(number, step);
  Dims origin = step.origin;
  Dims extent = step.extent;
  for (const std::size_t side : {0U, 1U}) {
    const Patch covered = patch(step, side);
    origin[kHeight + side] = covered.begin;
    extent[kHeight + side] = covered.count;
  }
  load(step, kInput, StridedRegion(operation.tensors[kInput], origin, extent));
  store(step, kOutput);
  const Window& window = operation.window;
  const Index taps = Index{window.kernel[0]} * window.kernel[1];
  use_vector_unit(step, 1, product(step.extent), taps);
  if (operation.code != Feature::DepthwiseConvolution) return;
  load(step, kB,
       StridedRegion(operation.tensors[kB], {0, 0, origin[kChannel], 0, 0, 0},
                     {1, 1, extent[kChannel], 1, window.kernel[0], window.kernel[1]}));
  if (operation.tensors[kBias]) load(step, kBias);
  use_vector_unit(step, 1, product(step.extent), 1);
}

}  // namespace caper::tensor::core

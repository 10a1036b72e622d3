#include "afu/tensor/isa/plan/pool_plan.hpp"

#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {

PoolPlan::PoolPlan(const Operation& its_operation, const MachineConfig& its_config)
    : Plan(its_operation, its_config) {
  const Dims& shape = operation.tensors[kOutput].shape;
  if (product(shape) == 0) return;
  Index channels = operation.tensors[kInput].strides[kChannel] == 1 ? 256 : 16;
  Dims tile = tile_with(channels);
  // The patches of wide windows overlap, and with fewer channels a tile has more pixels.
  const double enough = 2 * lines_moved(shape);
  double fewest = lines_moved(tile);
  for (channels /= 2; channels > 0 && fewest > enough; channels /= 2) {
    const Dims narrower = tile_with(channels);
    if (const double lines = lines_moved(narrower); lines < fewest) {
      tile = narrower;
      fewest = lines;
    }
  }
  grid_ = Grid(shape, tile);
  steps_ = grid_.count();
}

Dims PoolPlan::tile_with(Index channels) const {
  const Window& window = operation.window;
  Dims tile = operation.tensors[kOutput].shape;
  while (product({tile[kImage], tile[kChannel], span_of(window, 0, tile[kHeight]),
                  span_of(window, 1, tile[kWidth]), 1, 1}) > config.capacity) {
    std::size_t axis = kChannel;
    if (tile[kImage] > 1) {
      axis = kImage;
    } else if (tile[kChannel] <= channels && tile[kHeight] * tile[kWidth] > 1) {
      axis = tile[kHeight] > 1 ? kHeight : kWidth;
    }
    tile[axis] = halved(tile[axis]);
  }
  return tile;
}

double PoolPlan::lines_moved(const Dims& tile) const {
  const auto lines_of = [&](std::size_t slot, const Dims& extent) {
    const StridedRegion region(operation.tensors[slot], {}, extent);
    return static_cast<double>(region.runs() * divide_up(region.run_bytes, Index{kAfuLineBytes}));
  };
  Dims covered = tile;
  for (const std::size_t side : {0U, 1U}) {
    covered[kHeight + side] = std::min(span_of(operation.window, side, tile[kHeight + side]),
                                       operation.tensors[kInput].shape[kHeight + side]);
  }
  return static_cast<double>(Grid(operation.tensors[kOutput].shape, tile).count()) *
         (lines_of(kInput, covered) + lines_of(kOutput, tile));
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

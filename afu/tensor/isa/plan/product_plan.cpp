#include "afu/tensor/isa/plan/product_plan.hpp"

#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {

ProductPlan::ProductPlan(const Operation& its_operation, const MachineConfig& its_config)
    : Plan(its_operation, its_config) {
  if (product(operation.tensors[kOutput].shape) == 0) return;
  operation.code == Feature::Matmul ? arrange_matmul() : arrange_convolution();
  grid_ = Grid(shape_, choose_tile());
  steps_ = product({product(batches_), grid_.count(), 1, 1, 1, 1});
}

void ProductPlan::arrange_matmul() {
  auto& tensors = operation.tensors;
  batches_ = tensors[kOutput].shape;
  batches_[kRow] = batches_[kColumn] = 1;
  shape_ = {1,
            1,
            1,
            tensors[kOutput].shape[kRow],
            tensors[kOutput].shape[kColumn],
            tensors[kA].shape[kColumn]};
  operation.window = {};
  for (std::size_t slot = 0; slot < kCommonSlots; ++slot) {
    View& view = tensors[slot];
    batch_strides_[slot] = view.strides;
    view.shape[0] = 1;
    view.strides[0] = 0;
    view = slot == kB ? picked(view, {kColumn, kRow, 0, 0}) : picked(view, {kColumn, 0, kRow});
  }
}

void ProductPlan::arrange_convolution() {
  const auto& tensors = operation.tensors;
  const Dims& output = tensors[kOutput].shape;
  const Index filters = output[kChannel] / operation.count;
  const Index depth = tensors[kB].shape[kChannel];
  batches_ = {1, 1, output[kImage], operation.count, 1, 1};
  shape_ = {1, 1, output[kHeight], output[kWidth], filters, depth};
  for (const std::size_t slot : {kOutput, kA, kBias}) {
    batch_strides_[slot] = tensors[slot].strides;
    batch_strides_[slot][kChannel] *= slot == kA ? depth : filters;
  }
  batch_strides_[kB][kChannel] = tensors[kB].strides[kImage] * filters;
}

Dims ProductPlan::choose_tile() const {
  // Narrower tiles of the kernel would cross the link in short runs.
  constexpr Index kFewestFiltersBesideAWholeInput = 128;
  // So few pixels are soon stored, and the kernel is best read in whole rows, page after page.
  constexpr Index kFewPixels = 32;
  const bool in_rows = operation.tensors[kB].strides[kImage] == 1;
  const Window& window = operation.window;
  const Index taps = Index{window.kernel[0]} * window.kernel[1];
  // The RTL gives each byte a word of its own, but has no multiply with scales.
  const bool packs = operation.code == Feature::Matmul && operation.has(kScaled) &&
                     is_byte(operation.tensors[kB].type);
  const Index in_a_word = packs ? 4 : 1;
  const auto overflows = [&](Index a, Index b, Index c) {
    return product({a, b, c, 1, 1, 1}) > config.capacity;
  };
  for (Dims tile = shape_;;) {
    const Index pixels = tile[kDown] * tile[kAcross];
    const Index depth = tile[kDepth] * taps;
    const std::size_t pixel_axis = tile[kDown] > 1 ? kDown : kAcross;
    std::size_t axis = 0;
    if (overflows(tile[kDepth], span_of(window, 0, tile[kDown]),
                  span_of(window, 1, tile[kAcross]))) {
      axis = pixels == 1 || (depth > pixels && tile[kDepth] > 1) ? kDepth : pixel_axis;
    } else if (overflows(pixels, round_up(tile[kFilter], config.array), 1)) {
      axis = tile[kFilter] > std::max(pixels, config.array) ? kFilter : pixel_axis;
    } else if (overflows(divide_up(depth, in_a_word), tile[kFilter], 1)) {
      const bool keeps_input =
          tile[kDepth] == shape_[kDepth] && tile[kFilter] > kFewestFiltersBesideAWholeInput;
      const bool keeps_rows = in_rows && shape_[kDown] * shape_[kAcross] <= kFewPixels &&
                              tile[kDepth] > std::max<Index>(config.array, 32);
      const bool narrows = keeps_input || tile[kFilter] > depth || tile[kDepth] == 1;
      axis = narrows && !keeps_rows ? kFilter : kDepth;
    } else {
      return tile;
    }
    tile[axis] = halved(tile[axis]);
  }
}

Patch ProductPlan::patch(const Step& step, std::size_t side) const {
  return patch_of(operation.window, side, step.origin[kDown + side], step.extent[kDown + side],
                  operation.tensors[kA].shape[kHeight + side]);
}

StridedRegion ProductPlan::region(std::size_t slot, Index batch, const Dims& origin,
                                  const Dims& extent) const {
  View view = operation.tensors[slot];
  for (std::size_t axis = kRow; axis-- > 0 && batch != 0; batch /= batches_[axis]) {
    view.address = address_at(view, batch % batches_[axis] * batch_strides_[slot][axis]);
  }
  return {view, origin, extent};
}

void ProductPlan::describe(Index number, Step& step) {
  describe_tile(grid_.locate(number, step), step);
}

void ProductPlan::load_scales(Step& step) {
  for (std::size_t slot = kScales; slot < slots_of(operation); ++slot) {
    if (!operation.tensors[slot]) continue;
    load(step, slot,
         StridedRegion(operation.tensors[slot], {0, 0, 0, 0, 0, step.origin[kFilter]},
                       {1, 1, 1, 1, 1, step.extent[kFilter]}));
  }
}

void ProductPlan::describe_tile(Index batch, Step& step) {
  clear(step);
  const Dims& at = step.origin;
  const Dims& size = step.extent;
  const Window& window = operation.window;
  step.first = at[kDepth] == 0;
  step.last = at[kDepth] + size[kDepth] == shape_[kDepth];

  const Patch down = patch(step, 0);
  const Patch across = patch(step, 1);
  load(step, kA,
       region(kA, batch, {0, 0, 0, at[kDepth], down.begin, across.begin},
              {1, 1, 1, size[kDepth], down.count, across.count}));
  load(step, kB,
       region(kB, batch, {0, 0, at[kFilter], at[kDepth], 0, 0},
              {1, 1, size[kFilter], size[kDepth], window.kernel[0], window.kernel[1]}));
  if (operation.has(kScaled)) load_scales(step);
  const Index pixels = size[kDown] * size[kAcross];
  multiply(step, pixels, size[kDepth] * window.kernel[0] * window.kernel[1], size[kFilter]);
  if (!step.last) return;

  const Dims origin{0, 0, 0, at[kFilter], at[kDown], at[kAcross]};
  const Dims extent{1, 1, 1, size[kFilter], size[kDown], size[kAcross]};
  if (operation.tensors[kBias]) load(step, kBias, region(kBias, batch, origin, extent));
  store(step, kOutput, region(kOutput, batch, origin, extent));
  // The lanes' results go to the scratchpad together only if they are neighbours there.
  const bool together = step.regions[kOutput].local[kChannel] <= 1;
  use_vector_unit(step, together ? pixels : pixels * size[kFilter], together ? size[kFilter] : 1,
                  1);
}

}  // namespace caper::tensor::core

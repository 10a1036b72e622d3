#include "afu/tensor/work/work.hpp"

#include "afu/tensor/isa/plan/overlap.hpp"
#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {
namespace {

/// A matrix product keeps these as they are, in the place of floats.
bool stays_raw(const Operation& operation, const View& view) {
  return view.type == DataType::Float32 ||
         (view.type == DataType::Int32 && operation.code != Feature::Transform);
}

}  // namespace

void Stage::use_in_place(Slots slots) {
  in_place = slots;
  for (std::size_t slot = 0; (slots >> slot) != 0; ++slot) {
    if ((slots & slot_bit(slot)) == 0) continue;
    tiles[slot] = reinterpret_cast<std::byte*>(step.regions[slot].address);
    step.regions[slot].local = step.regions[slot].strides;
  }
}

bool Work::can_use_in_place(const Step& step, std::size_t slot) const {
  const View& view = operation_.tensors[slot];
  const StridedRegion& region = step.regions[slot];
  if (region.elements == 0 || region.address % static_cast<std::uint64_t>(bytes_of(view.type)) != 0)
    return false;
  const InPlace allowed = in_place(step, slot);
  if (region.levels == 0) return allowed != InPlace::Never;
  // The kernels' offsets are int32.
  const auto [begin, end] = bounds_of(view);
  return allowed == InPlace::Strided && end - begin < std::uint64_t{1} << 32;
}

Slots Work::in_place_among(const Step& step, Slots slots) const {
  Slots chosen = 0;
  for_each_slot(slots, [&](std::size_t slot) {
    if (can_use_in_place(step, slot)) chosen |= slot_bit(slot);
  });
  return chosen;
}

const float* Work::widened(std::size_t slot, const std::byte* tile, Index elements, Buffer& wide) {
  const View& view = operation_.tensors[slot];
  if (stays_raw(operation_, view)) return reinterpret_cast<const float*>(tile);
  kernels_.widen(tile, view, wide.floats(elements), elements);
  return wide.floats(elements);
}

const float* Work::for_array(std::size_t slot, const std::byte* tile, Index elements,
                             Buffer& wide) {
  const View& view = operation_.tensors[slot];
  if (is_byte(view.type)) {
    kernels_.widen(tile, {.type = view.type, .zero_point = view.zero_point}, wide.floats(elements),
                   elements);
    return wide.floats(elements);
  }
  const float* values = widened(slot, tile, elements, wide);
  const Precision precision = config_.precision;
  if (precision == Precision::Float32 ||
      (precision == Precision::BFloat16 && view.type == DataType::BFloat16)) {
    return values;
  }
  kernels_.round(values, view, precision, wide.floats(elements), elements);
  return wide.floats(elements);
}

const float* Work::arranged(const Stage& stage, std::size_t slot, const Dims& extent,
                            const Dims& strides, Staging& staging) {
  const StridedRegion& region = stage.step.regions[slot];
  const float* values = widened(slot, stage.tiles[slot], region.elements, staging.wide);
  if (region.local == strides) return values;
  float* moved = staging.arranged.floats(product(extent));
  rearrange(kernels_, values, region.local, moved, strides, extent);
  return moved;
}

float* Work::results(Stage& stage, std::size_t slot, const Dims& strides) {
  const StridedRegion& region = stage.step.regions[slot];
  if (region.local != strides) return workspace_.staging[slot].arranged.floats(region.elements);
  return stays_raw(operation_, operation_.tensors[slot])
             ? reinterpret_cast<float*>(stage.tiles[slot])
             : workspace_.staging[slot].wide.floats(region.elements);
}

void Work::deliver(Stage& stage, std::size_t slot, const Dims& extent, const Dims& strides) {
  const StridedRegion& region = stage.step.regions[slot];
  float* in_order = results(stage, slot, region.local);
  if (region.local != strides) {
    rearrange(kernels_, results(stage, slot, strides), strides, in_order, region.local, extent);
  }
  const View& view = operation_.tensors[slot];
  if (!stays_raw(operation_, view))
    kernels_.narrow(in_order, view, stage.tiles[slot], region.elements);
}

void Work::clear_around(float* image, const Dims& extent, const Dims& strides, const Patch& down,
                        const Patch& across) const {
  constexpr float kZero = 0;
  for (const auto& [axis, patch] : {std::pair{kHeight, down}, {kWidth, across}}) {
    const Index end = patch.skipped + patch.count;
    for (const auto& [first, count] :
         {std::pair{Index{0}, patch.skipped}, {end, extent[axis] - end}}) {
      Dims band = extent;
      band[axis] = count;
      rearrange(kernels_, &kZero, {}, image + first * strides[axis], strides, band);
    }
  }
}

Work::InPlace Work::in_place_for_array(std::size_t slot) const {
  const bool as_it_is = stays_raw(operation_, operation_.tensors[slot]) &&
                        (slot == 0 || config_.precision == Precision::Float32);
  return as_it_is ? InPlace::Strided : InPlace::Dense;
}

void Work::start(const Multiplication& task) {
  // Each part packs its own panels, which takes about as long as this many rows.
  constexpr Index kPacking = 8;
  constexpr Index kLeastCost = 1 << 17;
  constexpr Index kLeastBand = 96;
  constexpr Index kFewRows = 40;
  constexpr Index kLeastRun = 128;
  // The sums of such a band stay in the cache until they are finished, which counts for most
  // where there is little depth.
  const Index most_band = task.depth <= 128 ? 192 : 384;
  const Index threads = workspace_.thread_pool.size();
  if (threads == 1 && task.rows <= most_band) {
    kernels_.multiply(task);
    return on_part_done(0, 0, task);
  }
  const bool in_bands =
      task.rows >= std::max(task.columns, 2 * kLeastBand) || task.columns <= kernels_.panel;
  const Index size = in_bands ? task.rows : task.columns;
  const Index unit = in_bands ? kernels_.block : kernels_.panel;
  const Index cost =
      std::max<Index>(task.depth * (in_bands ? task.columns : task.rows + kPacking), 1);
  // With few rows the time is that of reading b, which is quicker in long runs.
  const bool streams = task.rows <= kFewRows && task.b_pitch == 1;
  const Index least_shape = in_bands ? kLeastBand : streams ? kLeastRun : 1;
  const Index least = std::max(kLeastCost / cost, std::min(least_shape, size / threads));

  // The parts get smaller, so that the threads end together.
  std::vector<Index>& cuts = workspace_.cuts;
  for (cuts.assign(1, 0); cuts.back() < size;) {
    const Index left = size - cuts.back();
    const Index share = threads == 1 || streams ? left / threads : left * 2 / (3 * threads);
    Index part = std::max({share, least, Index{1}});
    if (in_bands) part = std::min(part, std::max(most_band, least));
    cuts.push_back(left < part + least / 2 ? size
                                           : std::min(cuts.back() + round_up(part, unit), size));
  }
  workspace_.thread_pool.start(
      static_cast<int>(cuts.size()) - 1, [this, task, in_bands](int number) {
        const Index first = workspace_.cuts[static_cast<std::size_t>(number)];
        const Index row = in_bands ? first : 0;
        const Index column = in_bands ? 0 : first;
        Multiplication part = task;
        part.a_rows += row;
        part.b += column * task.b_pitch;
        part.sums += row * task.pitch + column;
        (in_bands ? part.rows : part.columns) =
            workspace_.cuts[static_cast<std::size_t>(number) + 1] - first;
        if (task.finishing != nullptr)
          part.epilogue =
              task.epilogue.part(row, column, part.rows, part.columns, part.sums, part.pitch);
        kernels_.multiply(part);
        on_part_done(row, column, part);
      });
}

std::unique_ptr<Work> work_for(const Plan& plan, Workspace& workspace) {
  if (plan.operation.code == Feature::DepthwiseConvolution) return depthwise_work(plan, workspace);
  // In the order of Family. What is left of a recurrent operation is element-wise.
  constexpr std::array kMakers{product_work, embedding_work, map_work,      row_work,
                               pool_work,    map_work,       attention_work};
  return kMakers[static_cast<std::size_t>(traits_of(plan.operation.code).family)](plan, workspace);
}

void Offsets::list(const Triple& counts, const Triple& strides) {
  if (counts == counts_ && strides == strides_) return;
  offsets_.resize(static_cast<std::size_t>(counts[0] * counts[1] * counts[2]));
  counts_ = counts;
  strides_ = strides;
  auto next = offsets_.begin();
  if (counts[1] == 1 && counts[2] == 1) {
    const auto stride = static_cast<std::uint32_t>(strides[0]);
    std::uint32_t offset = 0;
    for (std::int32_t& each : offsets_)
      each = static_cast<std::int32_t>(std::exchange(offset, offset + stride));
    return;
  }
  for (Index i = 0; i < counts[0]; ++i) {
    for (Index j = 0; j < counts[1]; ++j) {
      for (Index k = 0; k < counts[2]; ++k) {
        *next++ = static_cast<std::int32_t>(i * strides[0] + j * strides[1] + k * strides[2]);
      }
    }
  }
}

}  // namespace caper::tensor::core

#include "afu/tensor/work/whole_product.hpp"

#include <cstring>

#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {

std::unique_ptr<WholeProduct> WholeProduct::of(const Operation& operation, const Plan& tiled,
                                               Workspace& workspace, Stage& stage) {
  if (traits_of(operation.code).family != Family::Product || tiled.steps() == 1 ||
      tiled.config.precision != Precision::Float32 || !workspace.thread_pool.is_guarded())
    return nullptr;
  MachineConfig unbounded = tiled.config;
  unbounded.capacity = std::numeric_limits<std::int32_t>::max();
  auto whole = std::make_unique<WholeProduct>(operation, unbounded, workspace, stage);
  return whole->is_suitable() ? std::move(whole) : nullptr;
}

WholeProduct::WholeProduct(const Operation& operation, const MachineConfig& unbounded,
                           Workspace& workspace, Stage& stage)
    : plan_(operation, unbounded),
      workspace_(workspace),
      stage_(stage),
      work_(product_work(plan_, workspace)) {
  plan_.advance(stage_.step);
}

bool WholeProduct::is_suitable() const {
  // It can't be cancelled, and it needs buffers for its sums, its padded input and its taps.
  constexpr Index kMostMultiplyAdds = Index{1} << 30;
  constexpr Index kMostBuffered = Index{1} << 20;
  const Step& step = stage_.step;
  if (plan_.steps() != 1 || step.cost.multiply_adds > kMostMultiplyAdds) return false;
  const Dims& extent = step.extent;
  const Window& window = plan_.operation.window;
  const Index pixels = extent[ProductPlan::kDown] * extent[ProductPlan::kAcross];
  if (product({pixels, round_up(extent[ProductPlan::kFilter], kWidestPanel), 1, 1, 1, 1}) >
          kMostBuffered ||
      product({extent[ProductPlan::kDepth], span_of(window, 0, extent[ProductPlan::kDown]),
               span_of(window, 1, extent[ProductPlan::kAcross]), 1, 1, 1}) > kMostBuffered)
    return false;
  if (plan_.operation.tensors[kBias] && step.regions[kBias].levels != 0) return false;
  return std::ranges::all_of(std::array{kOutput, kA, kB}, [&](std::size_t slot) {
    return plan_.operation.tensors[slot].type == DataType::Float32 &&
           work_->can_use_in_place(step, slot);
  });
}

void WholeProduct::begin() {
  stage_.use_in_place(slot_bit(kOutput) | slot_bit(kA) | slot_bit(kB));
  workspace_.thread_pool.run_guarded([&] {
    if (plan_.operation.tensors[kBias]) {
      const StridedRegion& bias = stage_.step.regions[kBias];
      stage_.tiles[kBias] = stage_.gather.bytes(bias.bytes());
      std::memcpy(stage_.tiles[kBias], reinterpret_cast<const void*>(bias.address),
                  static_cast<std::size_t>(bias.bytes()));
    }
    work_->prepare(stage_);
    work_->use_array(stage_);
  });
}

bool WholeProduct::end() {
  workspace_.thread_pool.finish();
  workspace_.thread_pool.run_guarded([&] { work_->use_vector(stage_); });
  return !workspace_.thread_pool.faulted();
}

}  // namespace caper::tensor::core

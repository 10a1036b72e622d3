#include "afu/tensor/isa/plan/map_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "afu/tensor/work/work.hpp"

namespace caper::tensor::core {
namespace {

class MapWork final : public Work {
 public:
  MapWork(const MapPlan& plan, Workspace& workspace)
      : Work(plan, workspace), slots_(plan.slots()) {}

  [[nodiscard]] InPlace in_place(const Step& step, std::size_t slot) const override {
    return step.regions[slot].elements % kWidestVector == 0 ? InPlace::Dense : InPlace::Never;
  }

  void use_vector(Stage& stage) override {
    const Step& step = stage.step;
    const Dims& strides = step.regions[kOutput].local;
    if (only_moves()) {
      return rearrange(kernels_, stage.tiles[kInput], step.regions[kInput].local,
                       stage.tiles[kOutput], strides, step.extent,
                       bytes_of(operation_.tensors[kInput].type));
    }
    for (std::size_t slot = kInput; slot < slots_; ++slot) {
      const bool as_before = (step.loads & slot_bit(slot)) == 0 && step.extent == last_extent_;
      if (!as_before) inputs_[slot] = arranged(stage, slot, step.extent, strides);
    }
    last_extent_ = step.extent;
    apply(results(stage, kOutput, strides), product(step.extent));
    deliver(stage, kOutput, step.extent, strides);
  }

 private:
  [[nodiscard]] bool only_moves() const {
    const View& from = operation_.tensors[kInput];
    const View& to = operation_.tensors[kOutput];
    return operation_.code == Feature::Transform && from.type == to.type &&
           (is_float(to.type) || (from.scale == to.scale && from.zero_point == to.zero_point));
  }

  void apply(float* out, Index count) {
    // Lighter work is done before another core could fetch its tile.
    constexpr Index kLeastPart = 16384;
    const Index parts = std::min<Index>(count * traits_of(operation_.code).cost / kLeastPart,
                                        workspace_.thread_pool.size());
    if (parts <= 1) return kernels_.map(operation_, inputs_.data(), out, count);
    const Index each = round_up(divide_up(count, parts), kWidestPanel);
    workspace_.thread_pool.start(static_cast<int>(divide_up(count, each)), [&](int part) {
      const Index first = part * each;
      auto inputs = inputs_;
      for (std::size_t slot = kInput; slot < slots_; ++slot) inputs[slot] += first;
      kernels_.map(operation_, inputs.data(), out + first, std::min(each, count - first));
    });
    workspace_.thread_pool.finish();
  }

  std::size_t slots_;
  std::array<const float*, kSlots> inputs_{};
  Dims last_extent_{};
};

}  // namespace

std::unique_ptr<Work> map_work(const Plan& plan, Workspace& workspace) {
  return std::make_unique<MapWork>(static_cast<const MapPlan&>(plan), workspace);
}

}  // namespace caper::tensor::core

#include "afu/tensor/isa/plan/pool_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "afu/tensor/work/work.hpp"

namespace caper::tensor::core {
namespace {

class PoolWork final : public Work {
 public:
  PoolWork(const PoolPlan& plan, Workspace& workspace) : Work(plan, workspace), plan_(plan) {}

  [[nodiscard]] InPlace in_place(const Step& step, std::size_t /*slot*/) const override {
    return step.extent[kChannel] % kWidestVector == 0 ? InPlace::Dense : InPlace::Never;
  }

  void use_vector(Stage& stage) override {
    const Step& step = stage.step;
    const std::array<Patch, 2> patches{plan_.patch(step, 0), plan_.patch(step, 1)};
    Dims covered = step.extent;
    covered[kHeight] = patches[0].count;
    covered[kWidth] = patches[1].count;
    const Dims in = channels_last(covered);
    const Dims strides = channels_last(step.extent);
    const float* input = arranged(stage, kInput, covered, in);
    float* out = results(stage, kOutput, strides);

    const Window& window = operation_.window;
    for (Index image = 0; image < step.extent[kImage]; ++image) {
      for (Index y = 0; y < step.extent[kHeight]; ++y) {
        const Taps down = taps_of(patches[0], 0, y);
        for (Index x = 0; x < step.extent[kWidth]; ++x, out += step.extent[kChannel]) {
          const Taps across = taps_of(patches[1], 1, x);
          const Index divisor = operation_.has(kCountPadding)
                                    ? Index{window.kernel[0]} * window.kernel[1]
                                    : down.count * across.count;
          kernels_.pool(
              operation_.code,
              {input + dot({0, 0, image, 0, down.first, across.first}, in), down.count,
               in[kHeight] * window.dilation[0], across.count, in[kWidth] * window.dilation[1],
               step.extent[kChannel], static_cast<float>(divisor), out});
        }
      }
    }
    deliver(stage, kOutput, step.extent, strides);
  }

 private:
  /// Those of a window that are not in the padding.
  struct Taps {
    Index first;
    Index count;
  };

  [[nodiscard]] Taps taps_of(const Patch& patch, std::size_t side, Index output) const {
    const Window& window = operation_.window;
    const Index start = output * window.stride[side] - patch.skipped;
    if (start >= 0 && start + reach(window, side, 1) <= patch.count)
      return {start, window.kernel[side]};
    const auto taps_before = [&](Index place) {
      return std::min<Index>(divide_up(std::max<Index>(place - start, 0), window.dilation[side]),
                             window.kernel[side]);
    };
    const Index count = taps_before(patch.count) - taps_before(0);
    return {count == 0 ? 0 : start + taps_before(0) * window.dilation[side], count};
  }

  const PoolPlan& plan_;
};

}  // namespace

std::unique_ptr<Work> pool_work(const Plan& plan, Workspace& workspace) {
  return std::make_unique<PoolWork>(static_cast<const PoolPlan&>(plan), workspace);
}

}  // namespace caper::tensor::core

#include "afu/tensor/isa/plan/pool_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "afu/tensor/work/work.hpp"

namespace caper::tensor::core {
namespace {

/// It gives the bits that the array would.
class DepthwiseWork final : public Work {
 public:
  DepthwiseWork(const PoolPlan& plan, Workspace& workspace) : Work(plan, workspace), plan_(plan) {}

  [[nodiscard]] InPlace in_place(const Step& /*step*/, std::size_t slot) const override {
    return slot == kBias     ? InPlace::Never
           : slot == kOutput ? InPlace::Dense
                             : in_place_for_array(slot);
  }

  void use_vector(Stage& stage) override {
    const Step& step = stage.step;
    const Window& window = operation_.window;
    const Index channels = step.extent[kChannel], pixels = step.extent[kWidth];
    Dims frame = step.extent;
    for (const std::size_t side : {0U, 1U})
      frame[kHeight + side] = span_of(window, side, frame[kHeight + side]);
    const Dims in = channels_last(frame);
    const float* const input = framed(stage, frame);
    stage.a_taps.list({1, window.kernel[0], window.kernel[1]},
                      {0, in[kHeight] * window.dilation[0], in[kWidth] * window.dilation[1]});
    const Index pitch = round_up(channels, kWidestVector);
    DepthwiseRow row{nullptr,
                     in[kWidth] * window.stride[1],
                     stage.a_taps.data(),
                     stage.a_taps.size(),
                     weights(stage),
                     pixels,
                     channels,
                     workspace_.sums[0].floats(pixels * pitch),
                     pitch};

    const Dims& local = step.regions[kBias].local;
    const bool by_channel = local[kImage] == 0 && local[kHeight] == 0 && local[kWidth] == 0;
    const Dims biased = by_channel ? Dims{1, 1, 1, channels, 1, 1} : step.extent;
    const float* const bias =
        operation_.tensors[kBias] ? arranged(stage, kBias, biased, channels_last(biased)) : nullptr;
    const Dims strides = channels_last(step.extent);
    const Epilogue all{row.sums,
                       pitch,
                       bias,
                       by_channel ? 0 : channels,
                       results(stage, kOutput, strides),
                       channels,
                       0,
                       channels,
                       false};
    const Index height = step.extent[kHeight];
    for (Index y = 0; y < step.extent[kImage] * height; ++y) {
      row.first = input + y / height * in[kImage] + y % height * window.stride[0] * in[kHeight];
      kernels_.convolve_depthwise(row);
      kernels_.finish(operation_, all.part(y * pixels, 0, pixels, channels, row.sums, pitch));
    }
    deliver(stage, kOutput, step.extent, strides);
  }

 private:
  /// The input's tile with its padding around it, and with the channels innermost.
  const float* framed(const Stage& stage, const Dims& frame) {
    const StridedRegion& region = stage.step.regions[kA];
    const Patch down = plan_.patch(stage.step, 0), across = plan_.patch(stage.step, 1);
    const Dims strides = channels_last(frame);
    Staging& staging = workspace_.staging[kA];
    float* const values = staging.arranged.floats(product(frame));
    clear_around(values, frame, strides, down, across);
    rearrange(kernels_, for_array(kA, stage.tiles[kA], region.elements, staging.wide), region.local,
              values + dot({0, 0, 0, 0, down.skipped, across.skipped}, strides), strides,
              {1, 1, frame[kImage], frame[kChannel], down.count, across.count});
    return values;
  }

  const float* weights(const Stage& stage) {
    const StridedRegion& region = stage.step.regions[kB];
    const Window::Pair& kernel = operation_.window.kernel;
    const Index channels = stage.step.extent[kChannel];
    Staging& staging = workspace_.staging[kB];
    float* const values = staging.arranged.floats(channels * kernel[0] * kernel[1]);
    rearrange(kernels_, for_array(kB, stage.tiles[kB], region.elements, staging.wide), region.local,
              values, {0, 0, 1, 0, channels * kernel[1], channels},
              {1, 1, channels, 1, kernel[0], kernel[1]});
    return values;
  }

  const PoolPlan& plan_;
};

}  // namespace

std::unique_ptr<Work> depthwise_work(const Plan& plan, Workspace& workspace) {
  return std::make_unique<DepthwiseWork>(static_cast<const PoolPlan&>(plan), workspace);
}

}  // namespace caper::tensor::core

#include "afu/tensor/isa/plan/product_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "afu/tensor/work/work.hpp"

namespace caper::tensor::core {
namespace {

class ProductWork final : public Work {
 public:
  ProductWork(const ProductPlan& plan, Workspace& workspace) : Work(plan, workspace), plan_(plan) {}

  [[nodiscard]] InPlace in_place(const Step& /*step*/, std::size_t slot) const override {
    return slot == kBias ? InPlace::Never : in_place_for_array(slot);
  }

  void prepare(Stage& stage) override {
    const Step& step = stage.step;
    const Window& window = operation_.window;
    prepare_input(stage);
    if ((step.loads & slot_bit(kB)) != 0) {
      kernel_ =
          for_array(kB, stage.tiles[kB], step.regions[kB].elements, workspace_.wide_kernel.next());
    }
    const Dims& a = input_strides_;
    const Dims& b = step.regions[kB].local;
    const std::array<Index, 3> taps{step.extent[kDepth], window.kernel[0], window.kernel[1]};
    list_offsets(stage.a_rows, {1, step.extent[kDown], step.extent[kAcross]},
                 {0, pixel_strides_[0], pixel_strides_[1]});
    list_offsets(stage.a_taps, taps,
                 {a[kChannel], a[kHeight] * window.dilation[0], a[kWidth] * window.dilation[1]});
    list_offsets(stage.b_taps, taps, {b[kChannel], b[kHeight], b[kWidth]});
  }

  void use_array(Stage& stage) override {
    const Step& step = stage.step;
    output_path_ = step.last ? output_path(stage) : OutputPath::Later;
    if (output_path_ != OutputPath::Later) {
      early_ = epilogue(stage, multiplied_);
      early_.out = reinterpret_cast<float*>(stage.tiles[kOutput]);
      early_.out_pitch =
          step.regions[kOutput].local[output_path_ == OutputPath::InRows ? kWidth : kChannel];
    }
    start({.a = input_,
           .a_rows = stage.a_rows.data(),
           .a_taps = stage.a_taps.data(),
           .b = kernel_,
           .b_taps = stage.b_taps.data(),
           .b_pitch = step.regions[kB].local[kImage],
           .sums = sums_of(step, multiplied_),
           .pitch = pitch_of(step),
           .rows = std::ssize(stage.a_rows),
           .depth = std::ssize(stage.a_taps),
           .columns = step.extent[kFilter],
           .fresh = step.first,
           .integer = config_.precision == Precision::Int8});
    if (step.last) ++multiplied_;
  }

  void use_vector(Stage& stage) override {
    const Step& step = stage.step;
    if (!step.last) return;
    const std::size_t tile = finished_++;
    if (output_path(stage) != OutputPath::Later) return;
    const Dims extent = output_extent(step);
    const Dims strides = channels_last(extent);
    Epilogue task = epilogue(stage, tile);
    task.out = results(stage, kOutput, strides);
    task.out_pitch = task.columns;
    kernels_.finish(operation_, task);
    deliver(stage, kOutput, extent, strides);
  }

 private:
  static constexpr std::size_t kDown = ProductPlan::kDown, kAcross = ProductPlan::kAcross,
                               kFilter = ProductPlan::kFilter, kDepth = ProductPlan::kDepth;

  /// Where results go straight to the program's memory, each part finishes its own sums.
  enum class OutputPath : std::uint8_t { Later, InRows, InColumns };

  static Dims output_extent(const Step& step) {
    return {1, 1, 1, step.extent[kFilter], step.extent[kDown], step.extent[kAcross]};
  }

  [[nodiscard]] OutputPath output_path(const Stage& stage) const {
    const Step& step = stage.step;
    if ((stage.in_place & slot_bit(kOutput)) == 0 ||
        in_place_for_array(kOutput) != InPlace::Strided)
      return OutputPath::Later;
    const Dims& own = step.regions[kOutput].local;
    if (own[kHeight] != 0 && own[kHeight] != own[kWidth] * step.extent[kAcross])
      return OutputPath::Later;
    return own[kChannel] == 1 ? OutputPath::InRows
           : own[kWidth] == 1 ? OutputPath::InColumns
                              : OutputPath::Later;
  }

  /// The epilogue of a tile, with its output still to be filled in.
  Epilogue epilogue(const Stage& stage, std::size_t tile) {
    const Step& step = stage.step;
    Epilogue task{};
    task.sums = sums_of(step, tile);
    task.pitch = pitch_of(step);
    task.rows = step.extent[kDown] * step.extent[kAcross];
    task.columns = step.extent[kFilter];
    task.integer = config_.precision == Precision::Int8;
    if (!operation_.tensors[kBias]) return task;
    const Dims& local = step.regions[kBias].local;
    const bool one_row = local[kHeight] == 0 && local[kWidth] == 0;
    const Dims part = one_row ? Dims{1, 1, 1, task.columns, 1, 1} : output_extent(step);
    task.bias = arranged(stage, kBias, part, channels_last(part), workspace_.biases[tile % 2]);
    task.bias_pitch = one_row ? 0 : task.columns;
    return task;
  }

  void on_part_done(Index row, Index column, const Multiplication& part) const override {
    if (output_path_ == OutputPath::Later) return;
    Epilogue task = early_;
    task.sums = part.sums;
    task.rows = part.rows;
    task.columns = part.columns;
    if (task.bias != nullptr) task.bias += row * task.bias_pitch + column;
    if (output_path_ == OutputPath::InRows) {
      task.out += row * task.out_pitch + column;
      return kernels_.finish(operation_, task);
    }
    task.out = part.sums;
    task.out_pitch = part.pitch;
    kernels_.finish(operation_, task);
    kernels_.transpose(part.sums, part.pitch, early_.out + column * early_.out_pitch + row,
                       early_.out_pitch, part.rows, part.columns);
  }

  static Index pitch_of(const Step& step) { return round_up(step.extent[kFilter], kWidestPanel); }

  float* sums_of(const Step& step, std::size_t tile) {
    return workspace_.sums[tile % 2].floats(step.extent[kDown] * step.extent[kAcross] *
                                            pitch_of(step));
  }

  void clear_around(float* framed, Dims extent, std::size_t axis, const Patch& patch) const {
    constexpr float kZero = 0;
    const Index end = patch.skipped + patch.count;
    for (const auto& [first, count] :
         {std::pair{Index{0}, patch.skipped}, {end, extent[axis] - end}}) {
      extent[axis] = count;
      rearrange(kernels_, &kZero, {}, framed + first * input_strides_[axis], input_strides_,
                extent);
    }
  }

  /// Makes the input's tile float32 with its padding around it, so that every tap is an offset.
  void prepare_input(const Stage& stage) {
    const Step& step = stage.step;
    const Window& window = operation_.window;
    const StridedRegion& region = step.regions[kA];
    const Patch down = plan_.patch(step, 0);
    const Patch across = plan_.patch(step, 1);
    const Dims pixels{1, 1, 1, step.extent[kDepth], step.extent[kDown], step.extent[kAcross]};
    const Dims frame{down.skipped,     across.skipped,  down.count * across.count,
                     pixels[kChannel], pixels[kHeight], pixels[kWidth]};
    const bool loaded = (step.loads & slot_bit(kA)) != 0;
    if (std::exchange(frame_, frame) == frame && !loaded) return;
    if (loaded)
      unpadded_ = for_array(kA, stage.tiles[kA], region.elements, workspace_.wide_input.next());
    input_ = unpadded_;
    input_strides_ = region.local;
    const bool padded = down.skipped != 0 || down.count < reach(window, 0, pixels[kHeight]) ||
                        across.skipped != 0 || across.count < reach(window, 1, pixels[kWidth]);
    if (padded) {
      const Dims whole{1,
                       1,
                       1,
                       pixels[kChannel],
                       span_of(window, 0, pixels[kHeight]),
                       span_of(window, 1, pixels[kWidth])};
      input_strides_ = region.local[kChannel] == 1 ? channels_last(whole) : dense_strides(whole);
      float* framed = workspace_.arranged_input.next().floats(product(whole));
      clear_around(framed, whole, kHeight, down);
      clear_around(framed, whole, kWidth, across);
      rearrange(kernels_, unpadded_, region.local,
                framed + dot({0, 0, 0, 0, down.skipped, across.skipped}, input_strides_),
                input_strides_, {1, 1, 1, pixels[kChannel], down.count, across.count});
      input_ = framed;
    }
    pixel_strides_ = {input_strides_[kHeight] * window.stride[0],
                      input_strides_[kWidth] * window.stride[1]};

    // With one tap and the channels apart, each panel of filters would fetch a line for each.
    constexpr Index kFiltersThatRepayACopy = 256;
    if (padded || window.kernel != Window::Pair{1, 1} || region.local[kChannel] == 1 ||
        step.extent[kFilter] < kFiltersThatRepayACopy)
      return;
    float* packed = workspace_.arranged_input.next().floats(product(pixels));
    input_strides_ = channels_last(pixels);
    rearrange(kernels_, unpadded_,
              {0, 0, 0, region.local[kChannel], pixel_strides_[0], pixel_strides_[1]}, packed,
              input_strides_, pixels);
    pixel_strides_ = {input_strides_[kHeight], input_strides_[kWidth]};
    input_ = packed;
  }

  const ProductPlan& plan_;
  const float* unpadded_ = nullptr;
  const float* input_ = nullptr;
  const float* kernel_ = nullptr;
  Dims input_strides_{};
  std::array<Index, 2> pixel_strides_{};
  Dims frame_{};
  OutputPath output_path_ = OutputPath::Later;
  Epilogue early_{};
  // Tiles of the output, which take turns with the two buffers of sums.
  std::size_t multiplied_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace

std::unique_ptr<Work> product_work(const Plan& plan, Workspace& workspace) {
  return std::make_unique<ProductWork>(static_cast<const ProductPlan&>(plan), workspace);
}

}  // namespace caper::tensor::core

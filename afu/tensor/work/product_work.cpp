#include "afu/tensor/isa/plan/product_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "afu/tensor/work/work.hpp"

namespace caper::tensor::core {
namespace {

class ProductWork final : public Work {
 public:
  ProductWork(const ProductPlan& plan, Workspace& workspace)
      : Work(plan, workspace), plan_(plan), in_bytes_(multiplies_bytes(plan, workspace.kernels)) {}

  [[nodiscard]] InPlace in_place(const Step& /*step*/, std::size_t slot) const override {
    if (slot >= kBias) return InPlace::Never;
    return in_bytes_ && slot != kOutput ? InPlace::Strided : in_place_for_array(slot);
  }

  void prepare(Stage& stage) override {
    const Step& step = stage.step;
    if (in_bytes_) return;
    const Window& window = operation_.window;
    prepare_input(stage);
    if ((step.loads & (slot_bit(kB) | slot_bit(kZerosOfB))) != 0) prepare_kernel(stage);
    const Dims& a = input_strides_;
    const Dims& b = kernel_strides_;
    const Offsets::Triple taps{step.extent[kDepth], window.kernel[0], window.kernel[1]};
    stage.a_rows.list({1, step.extent[kDown], step.extent[kAcross]},
                      {0, pixel_strides_[0], pixel_strides_[1]});
    stage.a_taps.list(
        taps, {a[kChannel], a[kHeight] * window.dilation[0], a[kWidth] * window.dilation[1]});
    stage.b_taps.list(taps, {b[kChannel], b[kHeight], b[kWidth]});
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
    const Window& window = operation_.window;
    const Multiplication task{
        .a = input_,
        .a_rows = stage.a_rows.data(),
        .a_taps = stage.a_taps.data(),
        .b = kernel_,
        .b_taps = stage.b_taps.data(),
        .b_pitch = kernel_strides_[kImage],
        .sums = sums_of(step, multiplied_),
        .pitch = pitch_of(step),
        .rows = step.extent[kDown] * step.extent[kAcross],
        .depth = step.extent[kDepth] * window.kernel[0] * window.kernel[1],
        .columns = step.extent[kFilter],
        .fresh = step.first,
        .integer = config_.precision == Precision::Int8,
        .finishing = output_path_ == OutputPath::InRows ? &operation_ : nullptr,
        .epilogue = early_};
    in_bytes_ ? multiply_bytes(stage, task) : start(task);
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

  static float scale_of_a(const Stage& stage) {
    return *reinterpret_cast<const float*>(stage.tiles[kScaleOfA]);
  }
  static int zero_of_a(const Stage& stage) { return std::to_integer<int>(*stage.tiles[kZeroOfA]); }

  /// For each of the step's columns, the tensor's element as a float, or `otherwise`.
  float* by_column(const Stage& stage, std::size_t slot, float otherwise, Buffer& buffer) const {
    const Index room = round_up(stage.step.extent[kFilter], 2 * kWidestPanel);
    float* const values = buffer.floats(room);
    const Index given = operation_.tensors[slot] ? stage.step.regions[slot].elements : 0;
    kernels_.widen(stage.tiles[slot], {.type = operation_.tensors[slot].type}, values, given);
    std::fill(values + given, values + room, given == 0 ? otherwise : float{values[0]});
    return values;
  }

  const float* scales(const Stage& stage, Buffer& buffer) const {
    const float common = operation_.alpha * (operation_.tensors[kScaleOfA] ? scale_of_a(stage) : 1);
    const std::span values(by_column(stage, kScales, 1, buffer),
                           static_cast<std::size_t>(stage.step.extent[kFilter]));
    for (float& value : values) value *= common;
    return values.data();
  }

  const float* zeros_of_b(const Stage& stage) {
    return by_column(stage, kZerosOfB, static_cast<float>(operation_.tensors[kB].zero_point),
                     workspace_.staging[kZerosOfB].wide);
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
    if (operation_.has(kScaled)) task.scales = scales(stage, workspace_.scales[tile % 2]);
    if (!operation_.tensors[kBias]) return task;
    const Dims& local = step.regions[kBias].local;
    const bool one_row = local[kHeight] == 0 && local[kWidth] == 0;
    const Dims part = one_row ? Dims{1, 1, 1, task.columns, 1, 1} : output_extent(step);
    task.bias = arranged(stage, kBias, part, channels_last(part), workspace_.biases[tile % 2]);
    task.bias_pitch = one_row ? 0 : task.columns;
    return task;
  }

  void on_part_done(Index row, Index column, const Multiplication& part) const override {
    if (output_path_ != OutputPath::InColumns) return;
    Epilogue task = early_.part(row, column, part.rows, part.columns, part.sums, part.pitch);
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

  /// Makes a run of a's elements uint8, with the zero point that this gives.
  int to_bytes(const Stage& stage, const std::byte* from, std::uint8_t* to, Index count) {
    const View& a = operation_.tensors[kA];
    const int shift = a.type == DataType::UInt8 ? 0 : 128;
    if (is_byte(a.type)) {
      for (Index k = 0; k < count; ++k)
        to[k] = static_cast<std::uint8_t>(std::to_integer<int>(from[k]) + shift);
      return a.zero_point + shift;
    }
    const float* const values = widened(kA, from, count, workspace_.staging[kA].wide);
    if (operation_.tensors[kScaleOfA]) {
      kernels_.quantise(values, scale_of_a(stage), static_cast<float>(zero_of_a(stage)), to, count);
      return zero_of_a(stage);
    }
    const View format{
        .type = DataType::UInt8, .zero_point = a.zero_point + shift, .reciprocal = a.reciprocal};
    kernels_.narrow(values, format, reinterpret_cast<std::byte*>(to), count);
    return format.zero_point;
  }

  void multiply_bytes(const Stage& stage, const Multiplication& sums) {
    const Step& step = stage.step;
    const Index pitch = round_up(sums.depth, 64);
    if ((step.loads & slot_bit(kA)) != 0 || step.regions[kA].local[kWidth] == 0) {
      auto* const bytes =
          reinterpret_cast<std::uint8_t*>(workspace_.wide_input.current().bytes(sums.rows * pitch));
      const Index row_bytes =
          step.regions[kA].local[kWidth] * bytes_of(operation_.tensors[kA].type);
      for (Index row = 0; row < sums.rows; ++row)
        input_zero_ =
            to_bytes(stage, stage.tiles[kA] + row * row_bytes, bytes + row * pitch, sums.depth);
      input_bytes_ = bytes;
    }
    kernels_.multiply_bytes(
        {input_bytes_, pitch, input_zero_, reinterpret_cast<const std::uint8_t*>(stage.tiles[kB]),
         step.regions[kB].local[kChannel], operation_.tensors[kB].type == DataType::Int8,
         zeros_of_b(stage), sums});
    on_part_done(0, 0, sums);
  }

  const float* input_as_floats(const Stage& stage) {
    const Index count = stage.step.regions[kA].elements;
    Buffer& wide = workspace_.wide_input.next();
    if (!operation_.tensors[kScaleOfA]) return for_array(kA, stage.tiles[kA], count, wide);
    std::byte* const bytes = workspace_.staging[kA].arranged.bytes(count);
    const int zero =
        to_bytes(stage, stage.tiles[kA], reinterpret_cast<std::uint8_t*>(bytes), count);
    kernels_.widen(bytes, {.type = DataType::UInt8, .zero_point = zero}, wide.floats(count), count);
    return wide.floats(count);
  }

  void prepare_kernel(const Stage& stage) {
    const StridedRegion& region = stage.step.regions[kB];
    Buffer& wide = workspace_.wide_kernel.next();
    kernel_strides_ = region.local;
    if (!operation_.tensors[kZerosOfB]) {
      kernel_ = for_array(kB, stage.tiles[kB], region.elements, wide);
      return;
    }
    const float* const values =
        for_array(kB, stage.tiles[kB], region.elements, workspace_.staging[kB].wide);
    const float* const zeros = zeros_of_b(stage);
    const Index columns = stage.step.extent[kFilter], depth = stage.step.extent[kDepth];
    float* const less = wide.floats(depth * columns);
    for (Index k = 0; k < depth; ++k) {
      for (Index j = 0; j < columns; ++j)
        less[k * columns + j] =
            values[k * region.local[kChannel] + j * region.local[kImage]] - zeros[j];
    }
    kernel_ = less;
    kernel_strides_ = {0, 0, 1, columns, 0, 0};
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
    if (loaded) unpadded_ = input_as_floats(stage);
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
      // Pixels that lay a multiple of 1 KiB apart would crowd into a few sets of the cache.
      Dims room = whole;
      if (region.local[kChannel] == 1 && room[kChannel] % 256 == 0) room[kChannel] += kWidestVector;
      input_strides_ = region.local[kChannel] == 1 ? channels_last(room) : dense_strides(room);
      float* framed = workspace_.arranged_input.next().floats(product(room));
      clear_around(framed, whole, input_strides_, down, across);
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
  bool in_bytes_;
  const std::uint8_t* input_bytes_ = nullptr;
  int input_zero_ = 0;
  const float* unpadded_ = nullptr;
  const float* input_ = nullptr;
  const float* kernel_ = nullptr;
  Dims input_strides_{};
  Dims kernel_strides_{};
  std::array<Index, 2> pixel_strides_{};
  Dims frame_{};
  OutputPath output_path_ = OutputPath::Later;
  Epilogue early_{};
  // Tiles of the output, which take turns with the two buffers of sums.
  std::size_t multiplied_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace

bool multiplies_bytes(const Plan& plan, const Kernels& kernels) {
  const View& a = plan.operation.tensors[kA];
  const View& b = plan.operation.tensors[kB];
  return kernels.multiply_bytes != nullptr && plan.operation.code == Feature::Matmul &&
         is_byte(b.type) && a.shape[kChannel] != 0 && a.strides[kChannel] == 1 &&
         std::abs(a.strides[kWidth]) != 1 && b.strides[kImage] == 1 &&
         std::abs(b.strides[kChannel]) != 1;
}

std::unique_ptr<Work> product_work(const Plan& plan, Workspace& workspace) {
  return std::make_unique<ProductWork>(static_cast<const ProductPlan&>(plan), workspace);
}

}  // namespace caper::tensor::core

// Pooling and convolution.
#include "host/libs/zdnn/call.hpp"

namespace caper::zdnn {
namespace {

/// The limits of the two kinds of operation, with the code that each gives when it is passed.
struct WindowLimits {
  std::int64_t whole_image;
  std::int64_t stride;
  zdnn_status whole_image_status, kernel_status, stride_status;
};
constexpr WindowLimits kPoolLimits{1024, 30, ZDNN_FUNC_RC_F001, ZDNN_FUNC_RC_F002,
                                   ZDNN_FUNC_RC_F003};
constexpr WindowLimits kConvolutionLimits{448, 13, ZDNN_FUNC_RC_F002, ZDNN_FUNC_RC_F003,
                                          ZDNN_FUNC_RC_F004};
constexpr std::int64_t kLargestKernel = 64;

struct Window {
  [[nodiscard]] bool whole_image() const { return stride[0] == 0; }
  [[nodiscard]] tensor::Padding card_padding() const {
    return {.automatic = padding == SAME_PADDING};
  }

  void check(const WindowLimits& limits) const {
    require(padding <= SAME_PADDING, ZDNN_FUNC_RC_F000, "the padding is unknown");
    require((stride[0] == 0) == (stride[1] == 0), ZDNN_INVALID_STRIDES, "only one stride is 0");
    require(!whole_image() || padding == VALID_PADDING, ZDNN_INVALID_STRIDE_PADDING,
            "strides of 0 need VALID_PADDING");
    const std::int64_t most = whole_image() ? limits.whole_image : kLargestKernel;
    require(std::ranges::max(kernel) <= most,
            whole_image() ? limits.whole_image_status : limits.kernel_status,
            "the kernel is more than {} on a side", most);
    require(std::ranges::max(stride) <= limits.stride, limits.stride_status,
            "a stride is more than {}", limits.stride);
  }

  /// What it makes of NHWC images.
  [[nodiscard]] Dims applied_to(Dims dims) const {
    for (const std::size_t side : {0U, 1U}) {
      const auto size = static_cast<std::int64_t>(dims[1 + side]);
      const std::int64_t places = padding == SAME_PADDING ? size : size - kernel[side] + 1;
      require(whole_image() ? places == 1 : places >= 1, ZDNN_INVALID_SHAPE,
              "a kernel of {} does not suit an image of {}", kernel[side], size);
      dims[1 + side] =
          whole_image() ? 1 : static_cast<std::size_t>((places - 1) / stride[side] + 1);
    }
    return dims;
  }

  unsigned padding;
  tensor::Pair kernel;
  tensor::Pair stride;
};

void pool(Call& call, const zdnn_ztensor* x, bool average, const Window& window,
          zdnn_ztensor* out) {
  const std::int64_t most = zdnn_get_nnpa_max_dim_idx_size();
  require(std::ranges::min(window.kernel) > 0 && window.kernel[0] <= most &&
              window.stride[0] <= most &&
              std::max(window.kernel[1], window.stride[1]) <= zdnn_get_max_for_dim(2),
          ZDNN_EXCEEDS_MDIS, "the kernel is empty, or it or a stride is larger than any tensor");
  window.check(kPoolLimits);
  Dense& images = call.input(x);
  const Tensor y = call.output(out, window.applied_to(images.dims)).view();
  require(std::cmp_less_equal(std::max(images.dims[1], images.dims[2]), kPoolLimits.whole_image),
          ZDNN_FUNC_RC_F004, "the image is more than {} on a side", kPoolLimits.whole_image);
  // A reduction has no window that must fit in the scratchpad.
  if (window.whole_image()) {
    return Call::run({tensor::reduce(
        images.view(), average ? tensor::Reduction::Mean : tensor::Reduction::Max, y, {1, 2})});
  }
  Call::run({(average ? tensor::average_pool : tensor::max_pool)(
      from_nhwc(images.view()), from_nhwc(y),
      {.kernel = window.kernel, .stride = window.stride, .padding = window.card_padding()})});
}

}  // namespace
}  // namespace caper::zdnn

using namespace caper::zdnn;
namespace tensor = caper::tensor;

zdnn_status zdnn_avgpool2d(const zdnn_ztensor* x, zdnn_pool_padding padding, uint32_t kernel_height,
                           uint32_t kernel_width, uint32_t stride_height, uint32_t stride_width,
                           zdnn_ztensor* out) {
  const Window window{padding, {kernel_height, kernel_width}, {stride_height, stride_width}};
  return operate(__func__, [&](Call& call) { pool(call, x, true, window, out); });
}

zdnn_status zdnn_maxpool2d(const zdnn_ztensor* x, zdnn_pool_padding padding, uint32_t kernel_height,
                           uint32_t kernel_width, uint32_t stride_height, uint32_t stride_width,
                           zdnn_ztensor* out) {
  const Window window{padding, {kernel_height, kernel_width}, {stride_height, stride_width}};
  return operate(__func__, [&](Call& call) { pool(call, x, false, window, out); });
}

zdnn_status zdnn_meanreduce2d(const zdnn_ztensor* x, zdnn_ztensor* out) {
  return operate(__func__, [&](Call& call) {
    checked_dims(x);
    pool(call, x, true, {VALID_PADDING, {x->transformed_desc->dim3, x->transformed_desc->dim2}, {}},
         out);
  });
}

zdnn_status zdnn_conv2d(const zdnn_ztensor* x, const zdnn_ztensor* kernel, const zdnn_ztensor* bias,
                        zdnn_pool_padding padding, uint32_t stride_height, uint32_t stride_width,
                        zdnn_conv2d_act activation, const void* clip, zdnn_ztensor* out) {
  return operate(__func__, [&, code = unsigned{activation}](Call& call) {
    const Dims taps = checked_dims(kernel);
    const Window window{padding,
                        {kernel->transformed_desc->dim4, kernel->transformed_desc->dim3},
                        {stride_height, stride_width}};
    window.check(kConvolutionLimits);
    require(code <= CONV2D_ACT_RELU, ZDNN_FUNC_RC_F001, "the activation is unknown");
    const bool relu = code == CONV2D_ACT_RELU;
    const float limit = clip_from(relu ? clip : nullptr);

    Dense& images = call.input(x);
    Dense& weights = call.input(kernel, ZDNN_DLFLOAT16, ZDNN_FORMAT_4DKERNEL);
    const std::size_t filters = taps[3];
    require_dims("the kernel", kernel, {taps[0], taps[1], images.dims[3], filters});
    require_dims("the bias", bias, {1, 1, 1, filters});
    const Tensor biases = call.input(bias).flat();
    Dims dims = window.applied_to(images.dims);
    dims[3] = filters;
    Dense& y = call.output(out, dims);
    if (window.whole_image()) {
      const std::size_t inner = taps[0] * taps[1] * taps[2];
      return Call::run({tensor::matmul(
          Tensor(images.values, {dims[0], inner}), Tensor(weights.values, {inner, filters}),
          Tensor(y.values, {dims[0], filters}), {.bias = biases, .relu = relu, .clip = limit})});
    }
    Call::run({tensor::convolution(from_nhwc(images.view()), from_hwck(weights.view()),
                                   from_nhwc(y.view()),
                                   {.bias = biases,
                                    .stride = window.stride,
                                    .padding = window.card_padding(),
                                    .relu = relu,
                                    .clip = limit})});
  });
}

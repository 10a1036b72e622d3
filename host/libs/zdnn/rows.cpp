// Softmax, reductions and normalisation.
#include "host/libs/zdnn/call.hpp"

namespace caper::zdnn {
namespace {

void check_save_area(const void* area) {
  require(is_aligned(area), ZDNN_MISALIGNED_SAVEAREA, "the save area is not aligned to 4 KiB");
}

Dims one_for_each_row(const Dims& dims) { return {dims[0], dims[1], dims[2], 1}; }

zdnn_status softmax(const char* function, const zdnn_ztensor* x, const void* save_area,
                    unsigned activation, std::uint32_t count, zdnn_ztensor* out) {
  return operate(function, [&](Call& call) {
    check_save_area(save_area);
    Dense& input = call.input(x);
    Dense& y = call.output(out, input.dims);
    require(input.dims[1] == 1, ZDNN_FUNC_RC_F000, "dim3 is {}, but must be 1", input.dims[1]);
    require(activation <= SOFTMAX_ACT_LOG, ZDNN_FUNC_RC_F001, "the activation is unknown");
    require(count <= input.dims[3], ZDNN_FUNC_RC_F002, "the mask is {}, but a row has {} elements",
            count, input.dims[3]);
    const auto end = static_cast<std::int64_t>(count != 0 ? count : input.dims[3]);
    Call::run({tensor::softmax(input.stack().sliced(-1, 0, end), y.stack().sliced(-1, 0, end),
                               {.log = activation == SOFTMAX_ACT_LOG})});
  });
}

}  // namespace
}  // namespace caper::zdnn

using namespace caper::zdnn;
namespace tensor = caper::tensor;

zdnn_status zdnn_softmax(const zdnn_ztensor* x, void* save_area, zdnn_softmax_act activation,
                         zdnn_ztensor* out) {
  return softmax(__func__, x, save_area, activation, 0, out);
}

zdnn_status zdnn_softmax_mask(const zdnn_ztensor* x, void* save_area, zdnn_softmax_act activation,
                              uint32_t count, zdnn_ztensor* out) {
  return softmax(__func__, x, save_area, activation, count, out);
}

zdnn_status zdnn_reduce(const zdnn_ztensor* x, void* save_area, zdnn_reduce_ops operation,
                        zdnn_ztensor* out) {
  return operate(__func__, [&, code = unsigned{operation}](Call& call) {
    using enum tensor::Reduction;
    static constexpr std::array kReductions{Min, ArgMin, Max, ArgMax};
    check_save_area(save_area);
    require(code < kReductions.size(), ZDNN_FUNC_RC_F000, "the operation is unknown");
    const bool index = code == REDUCE_OP_MINIMUM_IDX || code == REDUCE_OP_MAXIMUM_IDX;
    Dense& input = call.input(x);
    Dense& y =
        call.output(out, one_for_each_row(input.dims), index ? ZDNN_BINARY_INT32 : ZDNN_DLFLOAT16);
    if (!index) return Call::run({tensor::reduce(input.view(), kReductions[code], y.view())});
    std::vector<std::int32_t> indices(y.values.size());
    Call::run({tensor::reduce(input.view(), kReductions[code], Tensor(indices, y.view().shape()))});
    std::ranges::copy(indices, y.values.begin());
  });
}

zdnn_status zdnn_norm(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out) {
  return operate(__func__, [&](Call& call) {
    const Dims dims = checked_dims(a);
    require_dims("b", b, dims);
    Call::run({tensor::distance(call.input(a).view(), call.input(b).view(),
                                call.output(out, one_for_each_row(dims)).view())});
  });
}

zdnn_status zdnn_batchnorm(const zdnn_ztensor* x, const zdnn_ztensor* scale,
                           const zdnn_ztensor* bias, zdnn_ztensor* out) {
  return operate(__func__, [&](Call& call) {
    const Dims dims = checked_dims(x);
    require_dims("the scale", scale, {1, 1, 1, dims[3]});
    require_dims("the bias", bias, {1, 1, 1, dims[3]});
    Call::run(
        {tensor::batch_norm(call.input(x).view(), call.input(scale).flat(), call.input(bias).flat(),
                            call.output(out, dims).view(), {.axis = -1})});
  });
}

zdnn_status zdnn_moments(const zdnn_ztensor* x, zdnn_moments_bessel correction, zdnn_ztensor* mean,
                         zdnn_ztensor* variance) {
  return operate(__func__, [&, code = unsigned{correction}](Call& call) {
    Dense& input = call.input(x);
    const Dims each{input.dims[0], 1, 1, 1};
    const bool sample = code == MOMENTS_BESSEL_SAMPLE;
    require(code == MOMENTS_BESSEL_POPULATION || (sample && input.dims != each),
            ZDNN_INVALID_BESSEL_CORRECTION,
            "the correction is unknown, or the sample has one element");
    Call::run({tensor::moments(input.view(), call.output(mean, each).view(),
                               call.output(variance, each).view(), {1, 2, 3}, sample)});
  });
}

zdnn_status zdnn_layernorm(const zdnn_ztensor* x, const zdnn_ztensor* mean,
                           const zdnn_ztensor* variance, float beta, float gamma, float epsilon,
                           zdnn_ztensor* out) {
  return operate(__func__, [&](Call& call) {
    require(fits(beta), ZDNN_INVALID_BETA, "beta is {}", beta);
    require(fits(gamma), ZDNN_INVALID_GAMMA, "gamma is {}", gamma);
    require(fits(epsilon), ZDNN_INVALID_EPSILON, "epsilon is {}", epsilon);
    const Dims dims = checked_dims(x);
    require_dims("the mean", mean, {dims[0], 1, 1, 1});
    require_dims("the variance", variance, {dims[0], 1, 1, 1});
    Dense& variances = call.input(variance);
    // Here, because the card takes no negative epsilon.
    for (float& value : variances.values) value += rounded(epsilon);
    const float scale = rounded(gamma);
    const float bias = rounded(beta);
    // With its moments given, it is a batch norm whose channels are dim4.
    Call::run({tensor::batch_norm(
        call.input(x).view(), Tensor(&scale, {dims[0]}, {0}), Tensor(&bias, {dims[0]}, {0}),
        call.output(out, dims).view(),
        {.mean = call.input(mean).flat(), .variance = variances.flat(), .epsilon = 0, .axis = 0})});
  });
}

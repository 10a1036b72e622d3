#include "host/libs/zdnn/call.hpp"

namespace caper::zdnn {
namespace {

template <typename Describe>
zdnn_status unary(const char* function, const zdnn_ztensor* x, zdnn_ztensor* out,
                  Describe describe) {
  return operate(function, [&](Call& call) {
    Dense& input = call.input(x);
    Call::run({describe(input.flat(), call.output(out, input.dims).flat())});
  });
}

zdnn_status binary(const char* function, const zdnn_ztensor* a, const zdnn_ztensor* b,
                   zdnn_ztensor* out,
                   tensor::Operation (*describe)(const Tensor&, const Tensor&, const Tensor&)) {
  return operate(function, [&](Call& call) {
    Dense& first = call.input(a);
    require_dims("b", b, first.dims);
    Call::run({describe(first.flat(), call.input(b).flat(), call.output(out, first.dims).flat())});
  });
}

}  // namespace
}  // namespace caper::zdnn

using namespace caper::zdnn;
namespace tensor = caper::tensor;

zdnn_status zdnn_add(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out) {
  return binary(__func__, a, b, out, tensor::add);
}
zdnn_status zdnn_sub(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out) {
  return binary(__func__, a, b, out, tensor::subtract);
}
zdnn_status zdnn_mul(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out) {
  return binary(__func__, a, b, out, tensor::multiply);
}
zdnn_status zdnn_div(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out) {
  return binary(__func__, a, b, out, tensor::divide);
}
zdnn_status zdnn_min(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out) {
  return binary(__func__, a, b, out, tensor::minimum);
}
zdnn_status zdnn_max(const zdnn_ztensor* a, const zdnn_ztensor* b, zdnn_ztensor* out) {
  return binary(__func__, a, b, out, tensor::maximum);
}

zdnn_status zdnn_log(const zdnn_ztensor* x, zdnn_ztensor* out) {
  return unary(__func__, x, out, tensor::log);
}
zdnn_status zdnn_exp(const zdnn_ztensor* x, zdnn_ztensor* out) {
  return unary(__func__, x, out, tensor::exp);
}
zdnn_status zdnn_sqrt(const zdnn_ztensor* x, zdnn_ztensor* out) {
  return unary(__func__, x, out, tensor::sqrt);
}
zdnn_status zdnn_tanh(const zdnn_ztensor* x, zdnn_ztensor* out) {
  return unary(__func__, x, out, tensor::tanh);
}
zdnn_status zdnn_sigmoid(const zdnn_ztensor* x, zdnn_ztensor* out) {
  return unary(__func__, x, out, tensor::sigmoid);
}
zdnn_status zdnn_gelu(const zdnn_ztensor* x, zdnn_ztensor* out) {
  return unary(__func__, x, out, tensor::gelu);
}

zdnn_status zdnn_invsqrt(const zdnn_ztensor* x, float epsilon, zdnn_ztensor* out) {
  return operate(__func__, [&](Call& call) {
    require(fits(epsilon), ZDNN_INVALID_EPSILON, "epsilon is {}", epsilon);
    const float added = rounded(epsilon);
    Dense& input = call.input(x);
    const Tensor y = call.output(out, input.dims).flat();
    if (added >= 0) return Call::run({tensor::inverse_sqrt(input.flat(), y, added)});
    Call::run({tensor::add(input.flat(), Tensor(&added, {1}), y), tensor::inverse_sqrt(y, y)});
  });
}

zdnn_status zdnn_relu(const zdnn_ztensor* x, const void* clip, zdnn_ztensor* out) {
  return unary(__func__, x, out, [&](const Tensor& input, const Tensor& y) {
    return tensor::relu(input, y, clip_from(clip));
  });
}

zdnn_status zdnn_leaky_relu(const zdnn_ztensor* x, const void* clip, float slope,
                            zdnn_ztensor* out) {
  return unary(__func__, x, out, [&](const Tensor& input, const Tensor& y) {
    require(slope >= 0 && slope <= 1, ZDNN_INVALID_ADJUSTMENT_FACTOR, "the slope is {}", slope);
    return tensor::leaky_relu(input, y, rounded(slope), clip_from(clip));
  });
}

#include <fmt/core.h>

#include <cmath>

#include "afu/tensor/isa/plan/traits.hpp"
#include "host/libs/tensor/default_rounding.hpp"
#include "host/libs/tensor/encoding.hpp"

namespace caper::tensor {
namespace {

using detail::Encoder;

Operation activation(Feature code, const Tensor& x, const Tensor& out, float alpha, float clip) {
  Encoder encoder(code, {out, x});
  encoder->alpha = alpha;
  encoder->clip = clip;
  return encoder;
}

/// Makes a vector lie along the axis that has `later` others after it.
void lay_along_axis(core::View& vector, std::size_t later) {
  if (vector.rank != 1 || later == 0) return;
  std::swap(vector.shape[core::kColumn], vector.shape[core::kColumn - later]);
  std::swap(vector.strides[core::kColumn], vector.strides[core::kColumn - later]);
  vector.rank = static_cast<std::uint8_t>(later + 1);
}

void set_relu(Encoder& encoder, bool relu, float clip) {
  encoder.flag(core::kRelu, relu)->clip = clip;
  if (!relu && clip != kNoClip) encoder.fail("it has a clip, but no ReLU");
}

Operation norm(Feature code, const Tensor& x, const Tensor& out, const NormOptions& options) {
  Encoder encoder(code, {out, x, options.scale, options.bias});
  encoder->alpha = options.epsilon;
  encoder->axes = static_cast<std::uint8_t>(options.axes);
  if (x && (options.axes < 1 || options.axes > std::ssize(x.shape()))) {
    encoder.fail(fmt::format("the input has {} dimensions, so it can't normalise the last {}",
                             x.shape().size(), options.axes));
  }
  return encoder;
}

Operation pool(Feature code, const Tensor& x, const Tensor& out, const PoolOptions& options) {
  return Encoder(code, {out, x})
      .window(options.kernel, options.stride.value_or(options.kernel), options.padding,
              options.dilation)
      .flag(core::kCountPadding, options.count_padding);
}

Operation finish_recurrent(Encoder encoder, const RecurrentOptions& options) {
  encoder->mode = static_cast<std::uint8_t>(options.direction);
  encoder->gates = options.gates;
  if (core::View& out = encoder->tensors[core::kOutput]; out.rank == 3) {
    out = core::picked(out, {core::kHead, 0, core::kRow, core::kColumn});
  }
  return encoder;
}

Operation finish_attention(Encoder encoder, const AttentionOptions& options) {
  const auto width = static_cast<float>(encoder->tensors[core::kQuery].shape[core::kColumn]);
  encoder->alpha = options.scale.value_or(detail::with_default_rounding(
      1, std::max(width, 1.0F), [](float a, float b) { return a / std::sqrt(b); }));
  encoder->mode = options.drop_nan ? core::kDropsNan : 0;
  return encoder.flag(core::kCausal, options.causal);
}

Encoder convolving(Feature code, const Tensor& x, const Tensor& kernel, const Tensor& out,
                   const ConvolutionOptions& options) {
  Encoder encoder(code, {out, x, kernel, options.bias});
  const core::Dims& taps = encoder->tensors[core::kB].shape;
  encoder.window({taps[core::kHeight], taps[core::kWidth]}, options.stride, options.padding,
                 options.dilation);
  encoder->count = options.groups;
  lay_along_axis(encoder->tensors[core::kBias], 2);
  set_relu(encoder, options.relu, options.clip);
  return encoder;
}

}  // namespace

std::string_view Operation::name() const { return core::name_of(encoded_->wire.code); }

Operation add(const Tensor& a, const Tensor& b, const Tensor& out) {
  return Encoder(Feature::Add, {out, a, b});
}
Operation subtract(const Tensor& a, const Tensor& b, const Tensor& out) {
  return Encoder(Feature::Subtract, {out, a, b});
}
Operation multiply(const Tensor& a, const Tensor& b, const Tensor& out) {
  return Encoder(Feature::Multiply, {out, a, b});
}
Operation divide(const Tensor& a, const Tensor& b, const Tensor& out) {
  return Encoder(Feature::Divide, {out, a, b});
}
Operation minimum(const Tensor& a, const Tensor& b, const Tensor& out) {
  return Encoder(Feature::Minimum, {out, a, b});
}
Operation maximum(const Tensor& a, const Tensor& b, const Tensor& out) {
  return Encoder(Feature::Maximum, {out, a, b});
}
Operation log(const Tensor& x, const Tensor& out) { return Encoder(Feature::Log, {out, x}); }
Operation exp(const Tensor& x, const Tensor& out) { return Encoder(Feature::Exp, {out, x}); }
Operation sqrt(const Tensor& x, const Tensor& out) { return Encoder(Feature::Sqrt, {out, x}); }
Operation inverse_sqrt(const Tensor& x, const Tensor& out, float epsilon) {
  return activation(Feature::InverseSqrt, x, out, epsilon, kNoClip);
}
Operation relu(const Tensor& x, const Tensor& out, float clip) {
  return activation(Feature::Relu, x, out, 1, clip);
}
Operation leaky_relu(const Tensor& x, const Tensor& out, float slope, float clip) {
  return activation(Feature::LeakyRelu, x, out, slope, clip);
}
Operation gelu(const Tensor& x, const Tensor& out) { return Encoder(Feature::Gelu, {out, x}); }
Operation gelu_erf(const Tensor& x, const Tensor& out) {
  return Encoder(Feature::GeluErf, {out, x});
}
Operation tanh(const Tensor& x, const Tensor& out) { return Encoder(Feature::Tanh, {out, x}); }
Operation sigmoid(const Tensor& x, const Tensor& out) {
  return Encoder(Feature::Sigmoid, {out, x});
}
Operation transform(const Tensor& x, const Tensor& out) {
  return Encoder(Feature::Transform, {out, x});
}

Operation batch_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, const Tensor& out,
                     const BatchNormOptions& options) {
  Encoder encoder(Feature::BatchNorm, {out, x, scale, bias, options.mean, options.variance});
  encoder->alpha = options.epsilon;
  const std::size_t rank = encoder->tensors[core::kInput].rank;
  const std::optional<std::size_t> axis = detail::axis_in(rank, options.axis);
  if (!axis) {
    return encoder.fail(
        fmt::format("the input has {} dimensions, so no axis {}", rank, options.axis));
  }
  for (core::View& parameter : std::span(encoder->tensors).subspan(2)) {
    lay_along_axis(parameter, rank - 1 - *axis);
  }
  return encoder;
}

Operation softmax(const Tensor& x, const Tensor& out, const SoftmaxOptions& options) {
  Encoder encoder(Feature::Softmax, {out, x});
  encoder->count = options.count;
  return encoder.along({options.axis}).flag(core::kLogarithm, options.log);
}

Operation layer_norm(const Tensor& x, const Tensor& out, const NormOptions& options) {
  return norm(Feature::LayerNorm, x, out, options);
}

Operation rms_norm(const Tensor& x, const Tensor& out, const NormOptions& options) {
  return norm(Feature::RmsNorm, x, out, options);
}

Operation l2_normalise(const Tensor& x, const Tensor& out, std::int64_t axis, float epsilon) {
  Encoder encoder(Feature::L2Normalise, {out, x});
  encoder->alpha = epsilon;
  return encoder.along({axis});
}

Operation reduce(const Tensor& x, Reduction reduction, const Tensor& out, const Shape& axes) {
  Encoder encoder(reduction == Reduction::Sum    ? Feature::ReduceSum
                  : reduction == Reduction::Mean ? Feature::ReduceMean
                                                 : Feature::ReduceExtreme,
                  {out, x});
  encoder->mode = static_cast<std::uint8_t>(reduction);
  return encoder.along(axes);
}

Operation moments(const Tensor& x, const Tensor& mean, const Tensor& variance, const Shape& axes,
                  bool sample) {
  return Encoder(Feature::Moments, {mean, x, variance}).along(axes).flag(core::kSample, sample);
}

Operation calibrate(const Tensor& x, const Tensor& scale, const Tensor& zero_point,
                    const Shape& axes) {
  return Encoder(Feature::Calibrate, {scale, x, zero_point}).along(axes);
}

Operation distance(const Tensor& a, const Tensor& b, const Tensor& out) {
  return Encoder(Feature::Distance, {out, a, b}).along({-1});
}

Operation rotary(const Tensor& x, const Tensor& cosine, const Tensor& sine, const Tensor& out,
                 bool interleaved) {
  return Encoder(Feature::Rotary, {out, x, cosine, sine}).flag(core::kInterleaved, interleaved);
}

Operation matmul(const Tensor& a, const Tensor& b, const Tensor& out,
                 const MatmulOptions& options) {
  Encoder encoder(
      Feature::Matmul,
      {out, options.transpose_a ? a.transposed() : a, options.transpose_b ? b.transposed() : b,
       options.bias, options.scales, options.b_zero_points, options.a_scale, options.a_zero_point});
  encoder.flag(core::kScaled,
               options.scales || options.b_zero_points || options.a_scale || options.a_zero_point);
  encoder->alpha = options.scale;
  encoder->mode = static_cast<std::uint8_t>(options.compare);
  set_relu(encoder, options.relu, options.clip);
  return encoder;
}

Operation convolution(const Tensor& x, const Tensor& kernel, const Tensor& out,
                      const ConvolutionOptions& options) {
  return convolving(Feature::Convolution, x, kernel, out, options);
}

Operation depthwise_convolution(const Tensor& x, const Tensor& kernel, const Tensor& out,
                                const ConvolutionOptions& options) {
  Encoder encoder = convolving(Feature::DepthwiseConvolution, x, kernel, out, options);
  if (options.groups == 1) encoder->count = encoder->tensors[core::kA].shape[core::kChannel];
  return encoder;
}

Operation max_pool(const Tensor& x, const Tensor& out, const PoolOptions& options) {
  return pool(Feature::MaxPool, x, out, options);
}

Operation average_pool(const Tensor& x, const Tensor& out, const PoolOptions& options) {
  return pool(Feature::AveragePool, x, out, options);
}

Operation lstm(const Tensor& x, const Tensor& input_weights, const Tensor& hidden_weights,
               const Tensor& out, const RecurrentOptions& options) {
  Encoder encoder(Feature::Lstm, {out, x, input_weights, hidden_weights, options.input_bias,
                                  options.hidden_bias, options.first_hidden, options.last_hidden,
                                  options.first_cell, options.last_cell});
  if (options.reset_before_linear) encoder.fail("an LSTM has no reset gate");
  return finish_recurrent(encoder, options);
}

Operation gru(const Tensor& x, const Tensor& input_weights, const Tensor& hidden_weights,
              const Tensor& out, const RecurrentOptions& options) {
  Encoder encoder(Feature::Gru, {out, x, input_weights, hidden_weights, options.input_bias,
                                 options.hidden_bias, options.first_hidden, options.last_hidden});
  if (options.first_cell || options.last_cell) encoder.fail("a GRU has no cell state");
  return finish_recurrent(encoder.flag(core::kResetBefore, options.reset_before_linear), options);
}

Operation attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& out,
                    const AttentionOptions& options) {
  return finish_attention(Encoder(Feature::Attention, {out, query, key, value, options.mask}),
                          options);
}

Operation paged_attention(const Tensor& query, const PagedCache& cache, const Tensor& out,
                          const AttentionOptions& options) {
  Encoder encoder(Feature::PagedAttention, {out, query, cache.key_page, cache.value_page,
                                            options.mask, cache.key_table, cache.value_table});
  encoder->count = cache.length;
  return finish_attention(encoder, options);
}

Operation embedding(const Tensor& table, DataType row_type, const Tensor& out,
                    const EmbeddingOptions& options) {
  const std::int64_t width = out.shape().empty() ? 1 : out.shape().back();
  Encoder encoder(
      Feature::Embedding,
      {out, table, Tensor::in_block(row_type, {width}, {}, options.offset), options.indices});
  encoder->alpha = options.scale;
  return encoder;
}

}  // namespace caper::tensor

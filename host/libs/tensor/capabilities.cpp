#include "afu/tensor/isa/plan/check.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "host/libs/tensor/encoding.hpp"

namespace caper::tensor {
namespace {

using core::bit_of;
using core::Family;
using enum Feature;

std::uint64_t bits_of(std::initializer_list<Feature> features) {
  std::uint64_t bits = 0;
  for (const Feature feature : features) bits |= bit_of(feature);
  return bits;
}

bool is_transposed(const core::View& matrix) {
  return matrix.strides[core::kRow] == 1 && matrix.strides[core::kColumn] > 1;
}

bool pads_explicitly(const core::Operation& wire) {
  const core::Window& window = wire.window;
  if (window.before == core::Window::Pair{} && window.after == core::Window::Pair{}) return false;
  return std::ranges::any_of(std::array{0U, 1U}, [&](std::size_t side) {
    const core::Index size = wire.tensors[core::kInput].shape[core::kHeight + side];
    if (size < 1 || size > core::kLargestDimension || window.stride[side] < 1) return true;
    const core::Index total = core::same_padding(window, side, size);
    return window.before[side] != total / 2 || window.after[side] != total - total / 2;
  });
}

std::uint64_t features_needed(const core::Operation& wire, Precision precision) {
  const Family family = core::traits_of(wire.code).family;
  const auto& tensors = wire.tensors;
  const auto count = [&](std::size_t slot, std::size_t end = core::kRank) {
    return core::product(tensors[slot].shape, 0, end);
  };
  std::uint64_t needed = bit_of(wire.code);
  const auto need = [&](Feature feature, bool wanted) { needed |= wanted ? bit_of(feature) : 0; };
  if (family == Family::Product || family == Family::Recurrent || family == Family::Attention ||
      wire.code == DepthwiseConvolution) {
    need(Float32Precision, precision == Precision::Float32);
    need(BFloat16Precision, precision == Precision::BFloat16);
    need(Int8Precision, precision == Precision::Int8);
  }
  if (wire.code == Matmul) {
    need(MatmulTranspose, is_transposed(tensors[core::kA]) || is_transposed(tensors[core::kB]));
    need(MatmulBroadcastA, count(core::kA, core::kRow) < count(core::kOutput, core::kRow));
    need(MatmulCompare, wire.mode != 0);
  }
  if (family == Family::Map && wire.code != BatchNorm) {
    need(Broadcasting, count(core::kA) < count(core::kOutput) ||
                           (tensors[core::kB] && count(core::kB) < count(core::kOutput)));
  }
  need(ExplicitPadding, pads_explicitly(wire));
  need(Dilation, wire.window.dilation != core::Window::Pair{1, 1});
  need(Groups, wire.code == Convolution && wire.count != 1);
  need(VectorNorm, wire.code == LayerNorm && std::max(count(2), count(3)) > 1);
  need(SoftmaxCount, wire.code == Softmax && wire.count != 0);
  need(GruResetBefore, wire.has(core::kResetBefore));
  need(MatmulScales, wire.has(core::kScaled));
  need(UnsignedBytes, std::ranges::count(tensors, DataType::UInt8, &core::View::type) != 0);
  return needed;
}

std::optional<std::string> beyond(const Limits& limits, const core::Operation& wire) {
  const auto roles = core::traits_of(wire.code).roles;
  for (std::size_t slot = 0; slot < roles.size(); ++slot) {
    const core::View& view = wire.tensors[slot];
    if (!std::ranges::equal(view.shape, limits.shape, std::less_equal())) {
      return fmt::format("{} has the shape {}, beyond this accelerator's {}", roles[slot].name,
                         core::text_of(view.shape, view.rank),
                         core::text_of(limits.shape, view.rank));
    }
    if (limits.tensor_bytes != Limits::kNone &&
        core::product(view.shape) > limits.tensor_bytes / core::bytes_of(view.type)) {
      return fmt::format("{} has more than this accelerator's {} bytes", roles[slot].name,
                         limits.tensor_bytes);
    }
  }
  const core::Window& window = wire.window;
  const core::Dims& image = wire.tensors[core::kInput].shape;
  if (window.kernel[0] == image[core::kHeight] && window.kernel[1] == image[core::kWidth])
    return {};
  if (std::ranges::max(window.kernel) > limits.kernel) {
    return fmt::format("the kernel is beyond this accelerator's {} on a side", limits.kernel);
  }
  const std::int64_t stride = wire.code == Convolution || wire.code == DepthwiseConvolution
                                  ? limits.convolution_stride
                                  : limits.pool_stride;
  if (std::ranges::max(window.stride) <= stride) return std::nullopt;
  return fmt::format("the stride is beyond this accelerator's {}", stride);
}

}  // namespace

std::string_view name_of(Feature feature) { return core::name_of(feature); }

Capabilities Capabilities::everything() {
  Capabilities all;
  all.bits_ = core::kEveryFeature;
  return all;
}

Capabilities Capabilities::telum_1() {
  Capabilities telum;
  telum.bits_ |= bits_of({Add,           Subtract,
                          Multiply,      Divide,
                          Minimum,       Maximum,
                          Log,           Exp,
                          Relu,          Tanh,
                          Sigmoid,       Softmax,
                          BatchNorm,     ReduceMean,
                          MaxPool,       AveragePool,
                          Convolution,   Matmul,
                          MatmulCompare, Lstm,
                          Gru,           BFloat16Precision});
  telum.limits = {.shape = {1, 1, 32768, 32768, 32768, 32768},
                  .tensor_bytes = std::int64_t{4} << 30,
                  .kernel = 64,
                  .convolution_stride = 13,
                  .pool_stride = 30};
  return telum;
}

Capabilities Capabilities::telum_2() {
  Capabilities telum = telum_1();
  telum.bits_ |= bits_of({Sqrt, InverseSqrt, LeakyRelu, Gelu, SoftmaxCount, Moments, LayerNorm,
                          L2Normalise, Distance, ReduceExtreme, Transform, MatmulBroadcastA,
                          MatmulTranspose, Int8Precision});
  telum.limits.shape = {1, 1, 32768, 32768, 1'048'576, 2'097'152};
  return telum;
}

Capabilities Capabilities::tensor_rtl() {
  Capabilities rtl;
  rtl.bits_ |= bits_of({Matmul, Convolution, Embedding, BFloat16Precision, Int8Precision,
                        MatmulTranspose, MatmulBroadcastA, ExplicitPadding, Groups, Dilation});
  return rtl;
}

Capabilities Capabilities::named(std::string_view name) {
  if (name == "everything") return everything();
  if (name == "telum-1") return telum_1();
  if (name == "telum-2") return telum_2();
  if (name == "tensor-rtl") return tensor_rtl();
  throw std::invalid_argument(fmt::format(
      "no capabilities are called '{}': there are everything, telum-1, telum-2 and tensor-rtl",
      name));
}

bool Capabilities::has(Feature feature) const { return (bits_ & bit_of(feature)) != 0; }

std::vector<Feature> Capabilities::features() const {
  std::vector<Feature> present;
  for (std::uint8_t number = 0; number < core::kFeatures; ++number) {
    if (has(Feature{number})) present.push_back(Feature{number});
  }
  return present;
}

Capabilities Capabilities::with(Feature feature) const {
  Capabilities more = *this;
  more.bits_ |= bit_of(feature);
  return more;
}

Capabilities Capabilities::without(Feature feature) const {
  Capabilities fewer = *this;
  fewer.bits_ &= ~bit_of(feature);
  return fewer;
}

std::optional<std::string> Capabilities::lacks(const Operation& operation,
                                               Precision precision) const {
  const core::Operation& wire = detail::Encoded::of(operation).wire;
  const std::uint64_t missing = features_needed(wire, core::precision_of(wire, precision)) & ~bits_;
  if (missing == 0) return beyond(limits, wire);
  const auto first = static_cast<Feature>(std::countr_zero(missing));
  const bool has_another = first == Float32Precision && has(BFloat16Precision);
  return fmt::format("this accelerator has no {}{}", name_of(first),
                     has_another ? ": give the job Precision::BFloat16" : "");
}

}  // namespace caper::tensor

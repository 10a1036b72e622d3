#include "host/libs/graph/plan/target.hpp"

#include <algorithm>

#include "host/libs/graph/kernels/cursor.hpp"

namespace caper::graph::detail {
namespace {

using tensor::Operation;
using tensor::Tensor;

Tensor tensor_of(const View& view) {
  return view ? Tensor(static_cast<void*>(view.data()), card_type(view.type), view.shape,
                       view.strides)
              : Tensor();
}

bool multiplies_bytes(const Step& step) {
  return step.is_product() && is_byte(step.in[kB].type) && !is_byte(step.out[0].type);
}

/// Such a product is in int8 in any job.
bool has_scale_tensors(const Step& step) {
  return step.kind == Kind::Matmul &&
         (step.input(kScales) || step.input(kCalibratedScale) || step.input(kZeroOfB).size() != 1);
}

tensor::Pair pair_of(const Shape& sides) { return {sides[0], sides[1]}; }

tensor::Padding padding_of(const Window& window) {
  return {.before = pair_of(window.before), .after = pair_of(window.after)};
}

class Encoder {
 public:
  Encoder(const Step& step, Views in, Views out)
      : step_(step), in_(std::move(in)), out_(std::move(out)) {
    in_.resize(std::max<std::size_t>(in_.size(), kCalibratedZero + 1));
    out_.resize(3);
  }

  std::optional<Operation> encode() {
    const auto factor = static_cast<float>(step_.factor);
    const auto zero_point = static_cast<int>(step_.zero_point);
    const auto attention = [&] {
      return tensor::AttentionOptions{.mask = in(3), .scale = factor, .drop_nan = step_.drop_nan};
    };
    const auto norm = [&] {
      return tensor::NormOptions{in(1), in(2), factor, static_cast<Index>(step_.axes)};
    };
    switch (step_.kind) {
      case Kind::Map:
        return map();
      case Kind::Copy:
        return tensor::transform(in(0), out());
      case Kind::Reduce:
        if (step_.reduction == Reduction::Product || step_.axes == 0) return std::nullopt;
        return tensor::reduce(in(0), static_cast<tensor::Reduction>(step_.reduction), out(),
                              counting(in_[0].rank() - step_.axes, in_[0].rank()));
      case Kind::Calibrate:
        return tensor::calibrate(in(0), out(), out(1), counting(0, in_[0].rank()));
      case Kind::Requantise:
        return is_byte(in_[0].type) ? tensor::transform(in(0).quantised(factor, zero_point), out())
                                    : tensor::transform(in(0), out().quantised(factor, zero_point));
      case Kind::Softmax:
      case Kind::LogSoftmax:
        return tensor::softmax(in(0), out(), {.log = step_.kind == Kind::LogSoftmax});
      case Kind::LayerNorm:
        return tensor::layer_norm(in(0), out(), norm());
      case Kind::RmsNorm:
        return tensor::rms_norm(in(0), out(), norm());
      case Kind::Matmul:
        return matmul();
      case Kind::Convolution:
        return convolution();
      case Kind::MaxPool:
      case Kind::AveragePool:
        return pool();
      case Kind::BatchNorm:
        return tensor::batch_norm(in(0), in(1), in(2), out(), {in(3), in(4), factor});
      case Kind::Attention:
        return tensor::attention(in(0), in(1), in(2), out(), attention());
      case Kind::PagedAttention:
        return tensor::paged_attention(in(0), {table(4), table(5), page(1), page(2), step_.count},
                                       out(), attention());
      case Kind::Lstm:
      case Kind::Gru:
        return recurrent();
      default:
        return std::nullopt;
    }
  }

 private:
  [[nodiscard]] Tensor in(std::size_t slot) const { return tensor_of(in_[slot]); }
  [[nodiscard]] Tensor out(std::size_t slot = 0) const { return tensor_of(out_[slot]); }
  [[nodiscard]] Tensor table(std::size_t slot) const {
    return {in_[slot].data(), tensor::DataType::Pointer, in_[slot].shape};
  }
  [[nodiscard]] Tensor page(std::size_t slot) const {
    return Tensor::in_block(in(slot).type(), in_[slot].shape, in_[slot].strides);
  }

  [[nodiscard]] std::optional<Operation> map() const {
    const Tensor x = in(0);
    // clang-format off
    switch (step_.function) {
      case Function::Add: return tensor::add(x, in(1), out());
      case Function::Subtract: return tensor::subtract(x, in(1), out());
      case Function::Multiply: return tensor::multiply(x, in(1), out());
      case Function::Divide: return tensor::divide(x, in(1), out());
      case Function::Minimum: return tensor::minimum(x, in(1), out());
      case Function::Maximum: return tensor::maximum(x, in(1), out());
      case Function::Log: return tensor::log(x, out());
      case Function::Exp: return tensor::exp(x, out());
      case Function::Sqrt: return tensor::sqrt(x, out());
      case Function::Relu: return tensor::relu(x, out(), step_.clip);
      case Function::LeakyRelu: return tensor::leaky_relu(x, out(), static_cast<float>(step_.factor));
      case Function::GeluTanh: return tensor::gelu(x, out());
      case Function::GeluErf: return tensor::gelu_erf(x, out());
      case Function::Tanh: return tensor::tanh(x, out());
      case Function::Sigmoid: return tensor::sigmoid(x, out());
      default: return std::nullopt;
    }
    // clang-format on
  }

  [[nodiscard]] Tensor operand(ProductSlot slot) const {
    if (!multiplies_bytes(step_) || (slot == kA && in_[kCalibratedScale])) return in(slot);
    const auto number = [&](const View& view, double otherwise) {
      return view && view.size() == 1 ? read_all<double>(view).at(0) : otherwise;
    };
    return in(slot).quantised(static_cast<float>(slot == kA ? number(in_[kScaleOfA], 1) : 1),
                              static_cast<int>(number(in_[slot == kA ? kZeroOfA : kZeroOfB], 0)));
  }

  /// A stack of matrices by one matrix is one product, which loads that matrix once.
  void unstack() {
    const Shape& shape = out_[0].shape;
    const Index depth = in_[kA].shape.back();
    const Index rows = out_[0].size() / shape.back();
    if (shape.size() == 2 || in_[kB].size() != depth * shape.back()) return;
    const auto a = in_[kA].reshaped({rows, depth});
    const auto b = in_[kB].reshaped({depth, shape.back()});
    const auto product = out_[0].reshaped({rows, shape.back()});
    auto bias = in_[kBias] ? in_[kBias].broadcast(shape).reshaped({rows, shape.back()}) : View();
    if (!a || !b || !product || !bias) return;
    if (*bias && bias->strides[0] == 0) bias = bias->at(0, 0);
    std::tie(in_[kA], in_[kB], in_[kBias], out_[0]) = std::tie(*a, *b, *bias, *product);
  }

  Operation matmul() {
    unstack();
    return tensor::matmul(operand(kA), operand(kB), out(),
                          {.bias = in(kBias),
                           .scale = static_cast<float>(step_.factor),
                           .relu = step_.relu,
                           .clip = step_.clip,
                           .scales = in(kScales),
                           .b_zero_points = in_[kZeroOfB].size() != 1 ? in(kZeroOfB) : Tensor(),
                           .a_scale = in(kCalibratedScale),
                           .a_zero_point = in(kCalibratedZero)});
  }

  std::optional<Operation> convolution() {
    const Window& window = step_.window;
    if (window.kernel.size() != 2) return std::nullopt;
    // A vector would be taken to run along the filters.
    while (in_[kBias] && in_[kBias].rank() < 4) in_[kBias] = in_[kBias].with_axis(0);
    Tensor kernel = operand(kB);
    if (step_.factor != 1) kernel = kernel.quantised(static_cast<float>(step_.factor));
    return (step_.is_depthwise ? tensor::depthwise_convolution : tensor::convolution)(
        operand(kA), kernel, out(),
        {in(kBias), pair_of(window.stride), padding_of(window), pair_of(window.dilation),
         step_.count, step_.relu, step_.clip});
  }

  /// Rounding its size up makes a last window overhang, which is padding that no average counts.
  [[nodiscard]] std::optional<Operation> pool() const {
    Window window = step_.window;
    if (window.kernel.size() != 2 || out_[1]) return std::nullopt;
    for (const std::size_t side : {0U, 1U}) {
      const Index needed = (out_[0].shape[side + 2] - 1) * window.stride[side] +
                           (window.kernel[side] - 1) * window.dilation[side] + 1 -
                           window.before[side] - in_[0].shape[side + 2];
      if (needed > window.after[side] && window.count_padding) return std::nullopt;
      window.after[side] = std::max(window.after[side], needed);
    }
    return (step_.kind == Kind::MaxPool ? tensor::max_pool : tensor::average_pool)(
        in(0), out(),
        {pair_of(window.kernel), pair_of(window.stride), padding_of(window),
         pair_of(window.dilation), window.count_padding});
  }

  [[nodiscard]] Operation recurrent() const {
    return (step_.kind == Kind::Lstm ? tensor::lstm : tensor::gru)(
        in(0), in(1), in(2), out(),
        {.input_bias = in(3),
         .hidden_bias = in(4),
         .first_hidden = in(5),
         .first_cell = in(6),
         .last_hidden = out(1),
         .last_cell = out(2),
         .direction = step_.direction,
         .reset_before_linear = step_.reset_before_linear});
  }

  const Step& step_;
  Views in_;
  Views out_;
};

/// What rules it out before the card is asked.
std::string unsuitable(const Step& step) {
  if (step.kind == Kind::Code) return "the accelerator has no such operation";
  const bool integer = multiplies_bytes(step) || step.kind == Kind::Requantise;
  const std::size_t operands = step.kind == Kind::PagedAttention ? 4 : step.in.size();
  for (std::size_t slot = 0; slot < operands; ++slot) {
    const View& view = step.in[slot];
    if (!view || (integer && (slot > kBias || is_byte(view.type) ||
                              (slot == kBias && view.type == Type::Int32))))
      continue;
    if (!is_card_float(view.type)) return fmt::format("it works on {}", name_of(view.type));
    if (view.size() == 0) return "an input is empty";
  }
  const Type result = step.out[0].type;
  if (is_card_float(result) || integer || step.kind == Kind::Reduce) return "";
  return fmt::format("it gives {}", name_of(result));
}

/// Each buffer lies far from the others, as no two that a step uses will overlap.
Views at_stand_in_addresses(Views views) {
  for (View& view : views) {
    view.base = reinterpret_cast<std::byte*>(static_cast<std::uintptr_t>(view.buffer + 4) << 39);
  }
  return views;
}

}  // namespace

std::optional<Precision> Target::precision_for(const Step& step) const {
  if (multiplies_bytes(step))
    return has_scale_tensors(step) ? std::nullopt : std::optional(Precision::Int8);
  if (step.is_product() || (step.kind >= Kind::Attention && step.kind <= Kind::Gru))
    return precision_;
  return std::nullopt;
}

std::string Target::refusal_of(const Step& step) const {
  if (step.kind == Kind::Plugin) return "it is a plugin";
  if (card_ == nullptr) return "there is no card";
  if (std::string why = unsuitable(step); !why.empty()) return why;
  Views in = at_stand_in_addresses(step.in);
  for (std::size_t slot = 0; slot < in.size(); ++slot) {
    if (step.is_read_when_submitted(slot)) in[slot] = {};
  }
  const auto operation = Encoder(step, std::move(in), at_stand_in_addresses(step.out)).encode();
  return operation
             ? card_->why_not(*operation, precision_for(step).value_or(precision_)).value_or("")
             : "the accelerator has no such operation";
}

void Target::place(Step& step) const {
  step.precision = precision_for(step);
  step.is_depthwise = step.kind == Kind::Convolution && step.count > 1 &&
                      step.in[kB].shape[0] == step.count && step.in[kB].shape[1] == 1;
  step.is_depthwise = step.is_depthwise && accepts(step);
  step.why_host = refusal_of(step);
}

Operation operation_for(const Step& step, Views in, Views out) {
  if (const auto operation = Encoder(step, std::move(in), std::move(out)).encode())
    return *operation;
  throw std::logic_error(step.operation + " has no form on the card");
}

}  // namespace caper::graph::detail

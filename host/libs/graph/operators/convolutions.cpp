// Convolutions that are made of a plain one, or of a matrix multiply.
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {
namespace {

/// Adds zeros at the end of an axis.
View lengthened(OperatorCall& call, const View& x, std::size_t axis, Index size) {
  Shape after = filled(x.rank(), 0);
  after[axis] = size - x.shape[axis];
  return padded(call, x, filled(x.rank(), 0), after);
}

/// The outputs of a transposed convolution that lie a stride apart meet the same taps. So each
/// phase of the stride is a plain convolution, and all the phases are one with more filters.
View phase_kernel(OperatorCall& call, View kernel, const Window& window, Index groups) {
  Tracer& tracer = call.tracer;
  const Index channels = kernel.shape[0] / groups;
  const Index filters = kernel.shape[1];
  Shape apart{groups, channels, filters};
  Shape order{0};
  Shape taps;
  for (std::size_t side = 0; side < window.kernel.size(); ++side) {
    const std::size_t axis = side + 2;
    const Index stride = window.stride[side];
    const Index reach = (window.kernel[side] - 1) * window.dilation[side] + 1;
    const View dilated =
        lengthened(call, kernel.with_axis(axis + 1), axis + 1, window.dilation[side]);
    Shape shape = kernel.shape;
    shape[axis] *= window.dilation[side];
    taps.push_back((reach + stride - 1) / stride);
    kernel = lengthened(call, tracer.reshape(dilated, shape), axis, taps.back() * stride);
    apart = joined(apart, {taps.back(), stride});
    order.push_back(std::ssize(apart) - 1);
  }
  kernel = tracer.reshape(kernel, apart);
  order = joined(order, {2, 1});
  for (std::size_t side = 0; side < taps.size(); ++side) {
    kernel = kernel.sliced(2 * side + 3, taps[side] - 1, taps[side], -1);
    order.push_back(static_cast<Index>(2 * side + 3));
  }
  const Shape shape = joined({groups * count_of(window.stride) * filters, channels}, taps);
  // With the filters last, as the array takes them.
  const View stored = tracer.temporary(kernel.type, shape, with_last({0}, shape.size()));
  tracer.copy(tracer.reshape(kernel.permuted(order), shape), stored);
  return stored;
}

/// Takes off what the pads, or else the output's shape, say.
View cropped(OperatorCall& call, const View& whole, const Window& window) {
  const std::size_t sides = window.kernel.size();
  const Shape more = per_side(call, "output_padding", sides, 0);
  Shape wanted = call.integers("output_shape");
  if (wanted.size() == sides + 2) wanted = part_of(wanted, 2, sides + 2);
  if (!wanted.empty() && wanted.size() != sides) refuse("output_shape must have {} sizes", sides);
  count_of(wanted);
  const std::size_t mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  Shape before{0, 0};
  Shape after{0, 0};
  for (std::size_t side = 0; side < sides; ++side) {
    const Index size = call[0].shape[side + 2];
    const Index full = (size - 1) * window.stride[side] + more[side] +
                       (window.kernel[side] - 1) * window.dilation[side] + 1;
    Index first = window.before[side];
    Index length = full - first - window.after[side];
    if (!wanted.empty() || mode >= 2) {
      length = wanted.empty() ? size * window.stride[side] : wanted[side];
      const Index excess = std::max<Index>(full - length, 0);
      first = mode == 2 ? excess / 2 : excess - excess / 2;
    }
    if (length < 0) refuse("the pads are longer than the output");
    before.push_back(-first);
    after.push_back(first + length - whole.shape[side + 2]);
  }
  return padded(call, whole, before, after);
}

Views lower_conv_transpose(OperatorCall& call) {
  call.require_one_type();
  call.require_rank(kA, 3);
  const View& x = call[kA];
  call.require_rank(kB, x.rank(), x.rank());
  const Index groups = call.integer("group", 1);
  if (groups < 1 || x.shape[1] % groups != 0 || x.shape[1] != call[kB].shape[0] ||
      call[kB].size() == 0) {
    refuse("the kernel {} in {} group(s) does not fit the input {}", text_of(call[kB].shape),
           groups, text_of(x.shape));
  }
  const Index filters = call[kB].shape[1];
  call.require_shape(kBias, {filters * groups});
  const Window window = window_in(call, part_of(call[kB].shape, 2, x.rank()));
  const View kernel = phase_kernel(call, call[kB], window, groups);
  Shape pads = part_of(kernel.shape, 2, x.rank());
  for (Index& pad : pads) --pad;
  Term out(call,
           call.apply("Conv", {x, kernel}, {{"group", groups}, {"pads", joined(pads, pads)}}));
  // From [batch, groups, phases..., filters, places...] to [batch, each place and phase..., groups,
  // filters], which keeps the channels last.
  const Shape places = part_of(out.shape, 2, x.rank());
  Shape order{0};
  Shape shape{x.shape[0]};
  for (std::size_t side = 0; side < places.size(); ++side) {
    order = joined(order, {places.size() + 3 + side, side + 2});
    shape.push_back(places[side] * window.stride[side]);
  }
  out =
      out.in_shape(joined(joined({x.shape[0], groups}, window.stride), joined({filters}, places)));
  out = out.like(out.permuted(joined(order, {1, places.size() + 2})));
  // Without that axis, an image's copy is within the card's six.
  if (groups == 1) out = out.like(out.at(order.size(), 0));
  out = out.in_shape(joined(shape, {groups * filters}));
  out = out.like(cropped(call, out.permuted(inverse_of(with_last({1}, x.rank()))), window));
  return {call[kBias] ? out + per_channel(call, call[kBias]) : out};
}

/// In int32, with the channels last.
Term integer_convolution(OperatorCall& call, const View& x, const View& x_zero, const View& kernel,
                         const View& kernel_zero) {
  Tracer& tracer = call.tracer;
  if (x.rank() < 3 || kernel.rank() != x.rank())
    refuse("the kernel {} does not fit the input {}", text_of(kernel.shape), text_of(x.shape));
  const Index groups = groups_of(call, x, kernel);
  const std::size_t sides = x.rank() - 2;
  const auto [window, sizes] = window_of(call, x.shape, part_of(kernel.shape, 2, x.rank()));
  const View image =
      padded(call, x, joined({0, 0}, window.before), joined({0, 0}, window.after), x_zero);
  const Shape order =
      joined(joined({0}, counting(sides + 2, 2 * sides + 2)), counting(1, sides + 2));
  const Index rows = count_of(joined({x.shape[0]}, sizes));
  const Index depth = count_of(part_of(kernel.shape, 1, x.rank()));
  const Index filters = kernel.shape[0] / groups;
  const View patches =
      tracer.reshape(patches_of(image, window, sizes).permuted(order), {rows, groups, depth});
  const View sums = integer_matmul(
      tracer, patches.permuted({1, 0, 2}), x_zero,
      tracer.reshape(kernel, {groups, filters, depth}).transposed(),
      kernel_zero.size() > 1 ? tracer.reshape(kernel_zero, {groups, 1, filters}) : kernel_zero);
  const View pixels = tracer.reshape(sums.permuted({1, 0, 2}),
                                     joined(joined({x.shape[0]}, sizes), {kernel.shape[0]}));
  return {call, pixels.permuted(inverse_of(with_last({1}, x.rank())))};
}

Views lower_conv_integer(OperatorCall& call) {
  return {integer_convolution(call, call[0], call[2], call[1], call[3])};
}

Views lower_quantised_conv(OperatorCall& call) {
  Term sums = integer_convolution(call, call[0], call[2], call[3], call[5]);
  require_quantised(call[7].type);
  call.require_shape(8, {sums.shape[1]});
  if (call[8]) sums = sums + per_channel(call, call[8]);
  const Term scale = wide_input(call, 1).in_shape({}) * per_channel(call, call[4]) /
                     wide_input(call, 6).in_shape({});
  const Term steps = sums.as(scale.type) * scale.broadcast(sums.shape);
  return {call.tracer.map(Function::Quantise, {steps, call.tracer.reshape(call[7], {})})};
}

Views lower_causal_conv(OperatorCall& call) {
  call.require_one_type();
  for (const std::size_t slot : {0U, 1U}) call.require_rank(slot, 3, 3);
  const View& x = call[0];
  const Index dilation = call.integer("dilation", 1);
  const Index history = count_of({call[1].shape[2] - 1, dilation});
  call.require_shape(3, {x.shape[0], x.shape[1], history});
  const View all = call[3] ? call.tracer.concatenate({call[3], x}, 2)
                           : padded(call, x, {0, 0, history}, {0, 0, 0});
  const View state = all.sliced(2, x.shape[2], history);
  if (x.size() == 0) return {x, state};
  const auto wide = [&](const View& view) { return call.tracer.cast(view, wider_float(x.type)); };
  View out = call.apply("Conv", {wide(all), wide(call[1]), wide(call[2])},
                        {{"group", x.shape[1]}, {"dilations", Shape{dilation}}});
  if (call.choice("activation", {"none", "silu", "swish"}) > 0) out = call.apply("Swish", {out});
  return {call.tracer.cast(out, x.type), state};
}

constexpr std::string_view kOfConv = "auto_pad dilations group kernel_shape pads strides";

constexpr auto kConvolutions = std::to_array<NativeOperator>({
    {"CausalConvWithState", 2, 4, "activation dilation", lower_causal_conv, 2},
    {"ConvInteger", 2, 4, kOfConv, lower_conv_integer},
    {"ConvTranspose", 2, 3,
     "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
     lower_conv_transpose},
    {"QLinearConv", 8, 9, kOfConv, lower_quantised_conv},
});

}  // namespace

std::span<const NativeOperator> convolution_operators() { return kConvolutions; }

}  // namespace caper::graph::detail

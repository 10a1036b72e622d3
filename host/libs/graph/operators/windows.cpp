// Convolution and pooling, over any number of spatial axes.
#include "host/libs/graph/operators/term.hpp"

namespace caper::graph::detail {

Shape per_side(const OperatorCall& call, std::string_view name, std::size_t count, Index least) {
  Shape values = call.integers(name);
  if (values.empty()) return filled(count, least);
  for (const Index value : values) {
    if (values.size() == count && value >= least && value <= kMostElements) continue;
    refuse("{} is {}, but must be {} numbers of at least {}", name, text_of(values), count, least);
  }
  return values;
}

Window window_in(const OperatorCall& call, const Shape& kernel) {
  if (call.integers("kernel_shape", kernel) != kernel)
    refuse("kernel_shape is not that of the kernel, {}", text_of(kernel));
  const std::size_t sides = kernel.size();
  const Shape pads = per_side(call, "pads", 2 * sides, 0);
  return {.kernel = kernel,
          .stride = per_side(call, "strides", sides, 1),
          .dilation = per_side(call, "dilations", sides, 1),
          .before = part_of(pads, 0, sides),
          .after = part_of(pads, sides, 2 * sides)};
}

std::pair<Window, Shape> window_of(const OperatorCall& call, const Shape& images,
                                   const Shape& kernel) {
  const std::size_t sides = kernel.size();
  Window window = window_in(call, kernel);
  const std::string mode = call.text("auto_pad", "NOTSET");
  const bool same = mode == "SAME_UPPER" || mode == "SAME_LOWER";
  const bool given = mode == "NOTSET" || mode.empty();
  if (!same && !given && mode != "VALID") refuse("there is no auto_pad {}", mode);
  Shape sizes = kernel;
  for (std::size_t side = 0; side < sides; ++side) {
    const Index size = images[side + 2];
    const Index stride = window.stride[side];
    const Index reach = (kernel[side] - 1) * window.dilation[side] + 1;
    if (!given) {
      const Index covered = ((size + stride - 1) / stride - 1) * stride + reach;
      const Index total = same ? std::max<Index>(covered - size, 0) : 0;
      window.before[side] = mode == "SAME_LOWER" ? total - total / 2 : total / 2;
      window.after[side] = total - window.before[side];
    }
    const bool round_up = given && call.flag("ceil_mode");
    const Index slack =
        size + window.before[side] + window.after[side] - reach + (round_up ? stride - 1 : 0);
    if (slack < 0 || kernel[side] < 1) {
      refuse("the kernel {} does not fit in the input {}", text_of(kernel), text_of(images));
    }
    sizes[side] = slack / stride + 1;
    // No window starts in the padding at the end.
    if (round_up && (sizes[side] - 1) * stride >= size + window.before[side]) --sizes[side];
    // An average doesn't count what a last window has beyond the pads, as in PyTorch. But where
    // none are named, ONNX's reference and its test cases take all of that as padding.
    if (round_up && !call.has("pads")) {
      window.after[side] = std::max<Index>((sizes[side] - 1) * stride + reach - size, 0);
    }
  }
  return {window, sizes};
}

Index groups_of(const OperatorCall& call, const View& x, const View& kernel) {
  const Index groups = call.integer("group", 1);
  if (groups < 1 || kernel.shape[0] % groups != 0 || x.shape[1] % groups != 0 ||
      x.shape[1] / groups != kernel.shape[1]) {
    refuse("the kernel {} in {} group(s) does not fit the input {}", text_of(kernel.shape), groups,
           text_of(x.shape));
  }
  return groups;
}

View patches_of(const View& images, const Window& window, const Shape& positions) {
  View patches = images;
  patches.shape = joined(joined(part_of(images.shape, 0, 2), window.kernel), positions);
  count_of(patches.shape);
  for (std::size_t side = 0; side < positions.size(); ++side) {
    patches.strides[side + 2] *= window.dilation[side];
    patches.strides.push_back(images.strides[side + 2] * window.stride[side]);
  }
  return patches;
}

namespace {

/// The card's images have two axes, so a line is an image of one row.
void emit_windowed(Tracer& tracer, Step step) {
  Window& window = step.window;
  if (window.kernel.size() == 1) {
    for (Views* views : {&step.in, &step.out}) {
      for (View& view : *views) {
        if (view.rank() >= 2) view = view.with_axis(view.rank() - 1);
      }
    }
    for (Shape* sizes : {&window.kernel, &window.stride, &window.dilation})
      *sizes = joined({1}, *sizes);
    for (Shape* pads : {&window.before, &window.after}) *pads = joined({0}, *pads);
  }
  tracer.emit(std::move(step));
}

Views lower_conv(OperatorCall& call) {
  call.require_float();
  const Type type = call.require_one_type();
  call.require_rank(kA, 3);
  const View& x = call[kA];
  const View& kernel = call[kB];
  const std::size_t rank = x.rank();
  call.require_rank(kB, rank, rank);
  const Index filters = kernel.shape[0];
  const Index groups = groups_of(call, x, kernel);
  call.require_shape(kBias, {filters});
  const auto [window, sizes] = window_of(call, x.shape, part_of(kernel.shape, 2, rank));
  const View bias = call[kBias]
                        ? call.tracer.reshape(call[kBias], joined({filters}, filled(rank - 2, 1)))
                        : View();
  // With the channels last, a pixel's results and the next layer's operands are contiguous.
  const View out =
      call.tracer.temporary(type, joined({x.shape[0], filters}, sizes), with_last({1}, rank));
  Step step = product_step(call, x, kernel, bias);
  step.kind = Kind::Convolution;
  step.out = {out};
  step.count = groups;
  step.window = window;
  emit_windowed(call.tracer, std::move(step));
  return {out};
}

template <Kind kKind>
Views lower_pool(OperatorCall& call) {
  const View& x = call[0];
  if (kKind == Kind::AveragePool) call.require_float();
  call.require_rank(0, 3);
  if (call.integers("kernel_shape").empty()) refuse("it needs the attribute kernel_shape");
  auto [window, sizes] = window_of(call, x.shape, per_side(call, "kernel_shape", x.rank() - 2, 1));
  window.count_padding = call.flag("count_include_pad");
  window.column_major = call.flag("storage_order");
  const Shape shape = joined(part_of(x.shape, 0, 2), sizes);
  Views out{call.tracer.temporary(x.type, shape, x.stride_order())};
  if (call.outputs() > 1) out.push_back(call.tracer.temporary(Type::Int64, shape));
  emit_windowed(call.tracer, {.kind = kKind, .in = {x}, .out = out, .window = window});
  return out;
}

Views lower_lp_pool(OperatorCall& call) {
  call.require_rank(0, 3);
  const Term x = wide_input(call);
  const auto power = static_cast<double>(call.integer("p", 2));
  const Term powers = power == 2 ? x * x : x.of(Function::Abs).of(Function::Power, power);
  if (call.integers("kernel_shape").empty()) refuse("it needs the attribute kernel_shape");
  auto [window, sizes] = window_of(call, x.shape, per_side(call, "kernel_shape", x.rank() - 2, 1));
  // So that a last window, which may overhang, is whole.
  std::ranges::transform(window.after, window.stride, window.after.begin(), std::plus());
  const View patches =
      patches_of(padded(call, powers, joined({0, 0}, window.before), joined({0, 0}, window.after)),
                 window, sizes);
  const Term sums = x.like(patches).reduced(Reduction::Sum, counting(2, x.rank()));
  return {sums.in_shape(joined(part_of(x.shape, 0, 2), sizes))
              .of(Function::Power, 1 / power)
              .as(call[0].type)};
}

constexpr auto kWindows = std::to_array<NativeOperator>({
    {"AveragePool", 1, 1,
     "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
     lower_pool<Kind::AveragePool>},
    {"Conv", 2, 3, "auto_pad dilations group kernel_shape pads strides", lower_conv},
    {"LpPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape p pads strides", lower_lp_pool},
    {"MaxPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
     lower_pool<Kind::MaxPool>, 2},
});

}  // namespace

std::span<const NativeOperator> window_operators() { return kWindows; }

}  // namespace caper::graph::detail

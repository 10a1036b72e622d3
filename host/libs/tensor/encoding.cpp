#include "host/libs/tensor/encoding.hpp"

#include <bit>

#include "afu/tensor/isa/plan/check.hpp"
#include "afu/tensor/isa/plan/row_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"
#include "host/libs/tensor/default_rounding.hpp"

namespace caper::tensor::detail {
namespace {

using core::kRank;

/// A value that is out of range stays so.
template <typename Narrow>
Narrow saturated(std::int64_t value) {
  return static_cast<Narrow>(std::clamp<std::int64_t>(value, std::numeric_limits<Narrow>::min(),
                                                      std::numeric_limits<Narrow>::max()));
}

/// Moves the dimensions whose bits are set to the end.
void move_last(core::View& view, unsigned axes) {
  const core::View before = view;
  std::size_t to = 0;
  for (const unsigned moved : {0U, 1U}) {
    for (std::size_t from = 0; from < kRank; ++from) {
      if ((axes >> from & 1) != moved) continue;
      view.shape[to] = before.shape[from];
      view.strides[to++] = before.strides[from];
    }
  }
}

}  // namespace

std::optional<std::size_t> axis_in(std::size_t rank, std::int64_t axis) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) return std::nullopt;
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

core::Arguments arguments_for(const Design& design, Precision precision, unsigned threads) {
  const core::Arguments arguments{.precision = precision,
                                  .float32_passes = saturated<std::uint8_t>(design.float32_passes),
                                  .threads = saturated<std::uint16_t>(threads),
                                  .machine = {saturated<std::uint16_t>(design.array_size),
                                              saturated<std::uint16_t>(design.vector_width),
                                              saturated<std::uint32_t>(design.scratchpad_kib)}};
  try {
    core::check_machine(arguments);
  } catch (const core::InvalidOperation& refusal) {
    throw std::invalid_argument(refusal.what());
  }
  const double clock = design.clock_mhz.value_or(1);
  if (std::clamp(clock, 1.0, 10'000.0) != clock) {
    throw std::invalid_argument("clock_mhz must be from 1 to 10000");
  }
  return arguments;
}

void Encoded::check(const core::MachineConfig& config) const {
  if (!fault.empty()) throw core::InvalidOperation(fault);
  core::check(wire, config);
}

core::Operation Encoded::for_job(Precision precision) const {
  core::Operation ready = wire;
  const bool has_scales = wire.tensors[core::kA].scale != 1 || wire.tensors[core::kB].scale != 1;
  if (has_scales && core::precision_of(wire, precision) == Precision::Int8 &&
      wire.code <= Feature::Convolution && wire.tensors[core::kOutput].type != DataType::Int32) {
    const auto times = [](float a, float b) {
      return with_default_rounding(a, b, std::multiplies());
    };
    ready.alpha =
        times(wire.alpha, times(wire.tensors[core::kA].scale, wire.tensors[core::kB].scale));
  }
  return ready;
}

Encoder::Encoder(Feature code, std::initializer_list<Tensor> tensors)
    : encoded_(std::make_shared<Encoded>()) {
  encoded_->wire.code = code;
  std::size_t slot = 0;
  for (const Tensor& tensor : tensors) put(slot++, tensor);
}

void Encoder::put(std::size_t slot, const Tensor& tensor) {
  if (!tensor) return;
  const core::Role& role = core::traits_of(encoded_->wire.code).roles[slot];
  if (!tensor.flaw_.empty()) {
    fail(fmt::format("{} {}", role.name, tensor.flaw_));
    return;
  }
  if (role.relative != tensor.in_block_) {
    fail(fmt::format("{} must {}come from Tensor::in_block()", role.name,
                     role.relative ? "" : "not "));
  }
  if (role.output && !tensor.writable()) fail(fmt::format("{} is const", role.name));
  core::View& view = encoded_->wire.tensors[slot];
  view = {.address = reinterpret_cast<std::uintptr_t>(tensor.data()),
          .present = 1,
          .type = tensor.type(),
          .rank = static_cast<std::uint8_t>(tensor.shape().size()),
          .quantised = tensor.scale().has_value(),
          .zero_point = tensor.zero_point(),
          .scale = tensor.scale().value_or(1)};
  if (tensor.scale()) view.reciprocal = with_default_rounding(1, view.scale, std::divides());
  const bool empty = std::ranges::count(tensor.shape(), 0) != 0;
  for (std::size_t axis = 0; axis < view.rank; ++axis) {
    const std::int64_t size = view.shape[kRank - view.rank + axis] = tensor.shape()[axis];
    view.strides[kRank - view.rank + axis] = size == 1 || empty ? 0 : tensor.strides()[axis];
  }
}

Encoder& Encoder::flag(core::Flag flag, bool on) {
  if (on) encoded_->wire.flags |= flag;
  return *this;
}

Encoder& Encoder::fail(const std::string& cause) {
  if (encoded_->fault.empty()) encoded_->fault = cause;
  return *this;
}

Encoder& Encoder::along(const Shape& axes) {
  core::Operation& wire = encoded_->wire;
  const core::View input = wire.tensors[core::kInput];
  if (!input) return *this;
  unsigned bits = 0;
  for (const std::int64_t axis : axes) {
    const std::optional<std::size_t> at = axis_in(input.rank, axis);
    if (!at)
      return fail(fmt::format("the input has {} dimensions, so no axis {}", input.rank, axis));
    const unsigned bit = 1U << (kRank - input.rank + *at);
    if ((bits & bit) != 0) return fail(fmt::format("axis {} is given twice", axis));
    bits |= bit;
  }
  wire.axes = static_cast<std::uint8_t>(axes.size());
  const auto roles = core::traits_of(wire.code).roles;
  for (std::size_t slot = 0; slot < roles.size(); ++slot) {
    if (roles[slot].output) restore_reduced_axes(slot, core::reduces_rows(wire.code) ? bits : 0);
  }
  for (core::View& view : wire.tensors) move_last(view, bits);
  return *this;
}

/// It checks the shape here, where the error can still give dimensions in the caller's order.
void Encoder::restore_reduced_axes(std::size_t slot, unsigned axes) {
  const core::View& input = encoded_->wire.tensors[core::kInput];
  core::View& output = encoded_->wire.tensors[slot];
  if (!output) return;
  const core::View given = output;
  core::Dims wanted = input.shape;
  const bool dropped = output.rank + std::popcount(axes) == input.rank;
  for (std::size_t axis = kRank, from = kRank; axis-- > 0;) {
    const bool reduced = (axes >> axis & 1) != 0;
    if (reduced) wanted[axis] = 1;
    if (!dropped) continue;
    output.shape[axis] = reduced ? 1 : given.shape[--from];
    output.strides[axis] = reduced ? 0 : given.strides[from];
  }
  output.rank = input.rank;
  if (output.shape == wanted) return;
  fail(fmt::format("{} has the shape {}, but must have {}{}",
                   core::traits_of(encoded_->wire.code).roles[slot].name,
                   core::text_of(given.shape, given.rank), core::text_of(wanted, input.rank),
                   axes != 0 ? ", with or without the reduced axes" : ""));
}

Encoder& Encoder::window(const Pair& kernel, const Pair& stride, const Padding& padding,
                         const Pair& dilation) {
  core::Window& window = encoded_->wire.window;
  for (const std::size_t side : {0U, 1U}) {
    window.kernel[side] = saturated<std::int32_t>(kernel[side]);
    window.stride[side] = saturated<std::int32_t>(stride[side]);
    window.dilation[side] = saturated<std::int32_t>(dilation[side]);
    window.before[side] = saturated<std::int32_t>(padding.before[side]);
    window.after[side] = saturated<std::int32_t>(padding.after[side]);
    const core::Index size = encoded_->wire.tensors[core::kInput].shape[core::kHeight + side];
    if (!padding.automatic || size > core::kLargestDimension || size < 1 ||
        std::min({stride[side], kernel[side], dilation[side]}) < 1) {
      continue;
    }
    const core::Index total = core::same_padding(window, side, size);
    window.before[side] = saturated<std::int32_t>(total / 2);
    window.after[side] = saturated<std::int32_t>(total - total / 2);
  }
  return *this;
}

}  // namespace caper::tensor::detail

#include <cmath>

#include "afu/tensor/isa/plan/check.hpp"
#include "afu/tensor/isa/plan/lowering.hpp"
#include "afu/tensor/isa/plan/row_plan.hpp"
#include "afu/tensor/isa/plan/traits.hpp"

namespace caper::tensor::core {
namespace {

class ShapeCheck {
 public:
  ShapeCheck(const Operation& operation, const MachineConfig& config)
      : operation_(operation),
        tensors_(operation.tensors),
        config_(config),
        roles_(traits_of(operation.code).roles) {}

  void product_of_either_kind() const;
  void embedding() const;
  void map() const;
  void row() const;
  void pool() const;
  void recurrent() const;
  void attention() const;

 private:
  [[nodiscard]] const Dims& shape(std::size_t slot) const { return tensors_[slot].shape; }
  [[nodiscard]] std::string text(std::size_t slot) const {
    return text_of(shape(slot), tensors_[slot].rank);
  }
  [[nodiscard]] const char* name(std::size_t slot) const { return roles_[slot].name; }

  void require_rank(std::size_t slot, std::size_t least, std::size_t most,
                    const char* dimensions) const {
    const View& view = tensors_[slot];
    if (!view || (view.rank >= least && view.rank <= most)) return;
    reject("{} has the shape {}, but must be {}", name(slot), text(slot), dimensions);
  }

  void require_shape(std::size_t slot, const Dims& wanted) const {
    if (!tensors_[slot] || shape(slot) == wanted) return;
    const auto leading = std::ranges::find_if(wanted, [](Index size) { return size != 1; });
    const auto rank = static_cast<std::size_t>(wanted.end() - leading);
    reject("{} has the shape {}, but must have {}", name(slot), text(slot),
           text_of(wanted, std::max<std::size_t>(rank, tensors_[slot].rank)));
  }

  /// Over the dimensions before `end`.
  void require_broadcast(std::size_t slot, const Dims& to, std::size_t rank,
                         std::size_t end = kRank) const {
    for (std::size_t axis = 0; axis < end; ++axis) {
      if (shape(slot)[axis] == 1 || shape(slot)[axis] == to[axis]) continue;
      reject("{} has the shape {}, which does not broadcast to {}", name(slot), text(slot),
             text_of(to, rank));
    }
  }

  void require_room(Index elements, const char* what) const {
    if (elements <= config_.capacity) return;
    reject("{} has {} elements, but a buffer of this scratchpad holds {}", what, elements,
           config_.capacity);
  }

  void require_float_precision() const {
    if (config_.precision == Precision::Int8) reject("it has no form for int8 precision");
  }

  void require_epsilon() const {
    if (operation_.alpha >= 0 && std::isfinite(operation_.alpha)) return;
    reject("epsilon is {}, but must be finite and not negative", operation_.alpha);
  }

  void require_clip() const {
    if (!(operation_.clip > 0)) reject("the clip is {}, but must be above 0", operation_.clip);
  }

  [[nodiscard]] Dims windowed(Dims output) const;
  void matmul() const;
  void convolution() const;
  void depthwise() const;
  void product_types() const;
  void matmul_scales() const;

  const Operation& operation_;
  const std::array<View, kSlots>& tensors_;
  const MachineConfig& config_;
  std::span<const Role> roles_;
};

/// Gives `output` the height and width that the window makes of the input.
Dims ShapeCheck::windowed(Dims output) const {
  const Window& window = operation_.window;
  for (const std::size_t side : {0U, 1U}) {
    for (const auto& [what, value, least] : {std::tuple{"the kernel", window.kernel[side], 1},
                                             {"the stride", window.stride[side], 1},
                                             {"the dilation", window.dilation[side], 1},
                                             {"the padding", window.before[side], 0},
                                             {"the padding", window.after[side], 0}}) {
      if (value >= least && value <= kLargestWindowValue) continue;
      reject("{} must be from {} to {} on each side", what, least, kLargestWindowValue);
    }
    const Index padded = shape(kInput)[kHeight + side] + window.before[side] + window.after[side];
    if (padded < reach(window, side, 1)) {
      reject("the window's {} is {}, but the input's is {} with its padding",
             side == 0 ? "height" : "width", reach(window, side, 1), padded);
    }
    output[kHeight + side] = (padded - reach(window, side, 1)) / window.stride[side] + 1;
  }
  require_room(product({span_of(window, 0, 1), span_of(window, 1, 1), 1, 1, 1, 1}),
               "the window, with its gaps and up to 3 places of stride,");
  return output;
}

void ShapeCheck::matmul() const {
  for (const std::size_t slot : {kA, kB, kOutput}) {
    require_rank(slot, 2, kRank, "a matrix or a stack of them");
  }
  if (shape(kA)[kColumn] != shape(kB)[kRow]) {
    reject("a is {} and b is {}, but a needs as many columns as b has rows", text(kA), text(kB));
  }
  Dims output = shape(kOutput);
  output[kRow] = shape(kA)[kRow];
  output[kColumn] = shape(kB)[kColumn];
  require_shape(kOutput, output);
  for (const std::size_t slot : {kA, kB}) {
    require_broadcast(slot, output, tensors_[kOutput].rank, kRow);
  }
  if (operation_.has(kScaled)) matmul_scales();
}

void ShapeCheck::matmul_scales() const {
  for (const std::size_t slot : {kScales, kZerosOfB})
    require_broadcast(slot, {1, 1, 1, 1, 1, shape(kOutput)[kColumn]}, 1);
  for (const std::size_t slot : {kScaleOfA, kZeroOfA}) require_shape(slot, kOnes);
  if (tensors_[kScaleOfA].present != tensors_[kZeroOfA].present)
    reject("it takes a_scale and a_zero_point, or neither");
  if (tensors_[kScaleOfA] && (!is_float(tensors_[kA].type) || tensors_[kA].quantised != 0))
    reject("a_scale is for an a of floats that has no scale of its own");
  if (tensors_[kZerosOfB] &&
      (tensors_[kZerosOfB].type != tensors_[kB].type || tensors_[kB].zero_point != 0))
    reject("b_zero_points must be of b's type, and b must have no zero point of its own");
  if (tensors_[kScales] && tensors_[kOutput].type == DataType::Int32)
    reject("an int32 output holds the plain sums, so it takes no scales");
}

void ShapeCheck::convolution() const {
  require_rank(kA, 4, 4, "[images, channels, height, width]");
  require_rank(kB, 4, 4, "[filters, channels / groups, height, width]");
  const Index groups = operation_.count;
  const Index filters = shape(kB)[kImage];
  if (groups < 1 || groups > kLargestDimension || filters % groups != 0) {
    reject("{} groups don't divide the {} filters", groups, filters);
  }
  if (shape(kB)[kChannel] * groups != shape(kA)[kChannel]) {
    reject("the input has {} channels, but the kernel {} with {} group(s) takes {}",
           shape(kA)[kChannel], text(kB), groups, shape(kB)[kChannel] * groups);
  }
  require_shape(kOutput, windowed({1, 1, shape(kA)[kImage], filters, 1, 1}));
  const Window::Pair& kernel = operation_.window.kernel;
  require_shape(kB, {1, 1, filters, shape(kB)[kChannel], kernel[0], kernel[1]});
}

void ShapeCheck::product_types() const {
  const bool integer = config_.precision == Precision::Int8;
  for (const std::size_t slot : {kA, kB}) {
    const View& view = tensors_[slot];
    if (integer && is_float(view.type) && view.quantised == 0 &&
        (slot == kB || !tensors_[kScaleOfA])) {
      reject("{} is {}, which at int8 precision needs a scale: use quantised()", name(slot),
             name_of(view.type));
    }
    if (!integer && !is_float(view.type))
      reject("{} is {}, so the job needs Precision::Int8", name(slot), name_of(view.type));
  }
  const bool integer_bias = tensors_[kBias] && tensors_[kBias].type == DataType::Int32;
  const bool raw = tensors_[kOutput].type == DataType::Int32;
  if (!integer && (raw || integer_bias)) {
    reject("{} is int32, so the job needs Precision::Int8", name(raw ? kOutput : kBias));
  }
  if (raw && ((tensors_[kBias] && !integer_bias) || operation_.alpha != 1 ||
              std::isfinite(operation_.clip))) {
    reject("an int32 output holds the plain sums, so it takes no scale, clip or float bias");
  }
  if (operation_.mode > static_cast<unsigned>(Comparison::Less))
    reject("there is no such comparison");
  if (operation_.mode != 0 && (raw || !tensors_[kBias] || integer_bias)) {
    reject("a comparison needs a float bias to compare with, and no int32 output");
  }
}

void ShapeCheck::product_of_either_kind() const {
  operation_.code == Feature::Matmul ? matmul() : convolution();
  require_broadcast(kBias, shape(kOutput), tensors_[kOutput].rank);
  require_clip();
  product_types();
}

void ShapeCheck::embedding() const {
  const bool indexed = static_cast<bool>(tensors_[kIndices]);
  require_rank(kRowLayout, 1, 1, "[width]");
  require_rank(kTable, indexed ? 1 : 2, indexed ? 1 : 2, indexed ? "[rows]" : "[bags, entries]");
  require_rank(kIndices, 2, 2, "[bags, entries]");
  require_shape(kOutput,
                {1, 1, 1, 1, shape(indexed ? kIndices : kTable)[kRow], shape(kRowLayout)[kColumn]});
}

void ShapeCheck::map() const {
  for (std::size_t slot = kInput; slot < roles_.size(); ++slot) {
    require_broadcast(slot, shape(kOutput), tensors_[kOutput].rank);
  }
  require_clip();
  const Feature code = operation_.code;
  if (code == Feature::InverseSqrt || code == Feature::BatchNorm) require_epsilon();
  if (code == Feature::LeakyRelu && !std::isfinite(operation_.alpha)) {
    reject("the slope is {}, but must be finite", operation_.alpha);
  }
  if (tensors_[4].present != tensors_[5].present)
    reject("it takes a mean and a variance, or neither");
  const DataType from = tensors_[kInput].type;
  const DataType to = tensors_[kOutput].type;
  if (from != to && (!is_real(from) || !is_real(to))) {
    reject("it can't convert {} to {}", name_of(from), name_of(to));
  }
}

void ShapeCheck::row() const {
  const Feature code = operation_.code;
  if (operation_.axes > kRank) reject("it has too many axes");
  const Index length = product(shape(kInput), kRank - operation_.axes);
  Dims output = shape(kInput);
  Dims parameters = output;
  if (reduces_rows(code)) std::fill(output.end() - operation_.axes, output.end(), 1);
  if (code == Feature::Rotary) {
    require_rank(kInput, 1, kRank - 1, "of 1 to 5 dimensions");
    if (output[kColumn] % 2 != 0) reject("the input {} has rows of an odd length", text(kInput));
    require_room(output[kColumn], "a row");
    parameters[kColumn] /= 2;
  }
  for (std::size_t slot = 0; slot < roles_.size(); ++slot) {
    if (roles_[slot].output) require_shape(slot, output);
    if (!roles_[slot].output && slot != kInput) {
      require_broadcast(slot, parameters, tensors_[kInput].rank);
    }
  }
  if (code >= Feature::LayerNorm && code <= Feature::L2Normalise) require_epsilon();
  if (operation_.count < 0 || operation_.count > length) {
    reject("the count is {}, but a row has {} elements", operation_.count, length);
  }
  if (code != Feature::ReduceExtreme) return;
  const auto reduction = Reduction{operation_.mode};
  if (reduction < Reduction::Min || reduction > Reduction::ArgMax)
    reject("there is no such reduction");
  const DataType type = tensors_[kOutput].type;
  if (is_float(type) == (reduction >= Reduction::ArgMin)) {
    reject("the output is {}, but an index is an integer and a value a float", name_of(type));
  }
  if (is_float(type) || product(output) == 0) return;
  if (length == 0) reject("an empty row has no index of its extreme");
  if (type == DataType::Int32 && length > kLargestDimension) reject("its indices need int64");
}

void ShapeCheck::depthwise() const {
  require_float_precision();
  const Index channels = shape(kA)[kChannel];
  if (channels == 0) reject("the input has no channels");
  if (operation_.count != channels)
    reject("it has a group for each of the {} channels, not {} groups", channels, operation_.count);
  product_of_either_kind();
  if (shape(kB)[kImage] != operation_.count || shape(kB)[kChannel] != 1)
    reject("the kernel has the shape {}, but must be [channels, 1, height, width]", text(kB));
}

void ShapeCheck::pool() const {
  require_rank(kInput, 4, 4, "[images, channels, height, width]");
  if (operation_.code == Feature::DepthwiseConvolution) return depthwise();
  require_shape(kOutput, windowed(shape(kInput)));
  const Window& window = operation_.window;
  for (const std::size_t side : {0U, 1U}) {
    if (std::max(window.before[side], window.after[side]) < reach(window, side, 1)) continue;
    reject("the padding must be narrower than the window");
  }
}

void ShapeCheck::recurrent() const {
  require_float_precision();
  if (Direction{operation_.mode} > Direction::Both || operation_.gates > GateOrder::Telum) {
    reject("there is no such direction or order of gates");
  }
  require_rank(kInput, 3, 3, "[time, batch, features]");
  require_rank(kHiddenWeights, 2, 3, "[directions, gates * hidden, hidden]");
  const Index directions = Direction{operation_.mode} == Direction::Both ? 2 : 1;
  const Index hidden = shape(kHiddenWeights)[kColumn];
  const Index width = hidden * (operation_.code == Feature::Lstm ? 4 : 3);
  const Dims& input = shape(kInput);
  require_shape(kHiddenWeights, {1, 1, 1, directions, width, hidden});
  require_shape(kInputWeights, {1, 1, 1, directions, width, input[kColumn]});
  require_shape(kOutput, {1, 1, input[kHead], directions, input[kRow], hidden});
  for (const std::size_t slot : {kInputBias, kHiddenBias}) {
    require_shape(slot, {1, 1, 1, 1, directions, width});
  }
  for (std::size_t slot = kFirstHidden; slot < roles_.size(); ++slot) {
    require_shape(slot, {1, 1, 1, directions, input[kRow], hidden});
  }
  if (!tensors_[kOutput] && !tensors_[kLastHidden] && !tensors_[kLastCell])
    reject("it has no output");
  if (Lowering(operation_).workspace_bytes() > kMostElements ||
      input[kHead] * input[kRow] > kLargestDimension) {
    reject("its gates, for the input {}, would take too much memory", text(kInput));
  }
}

void ShapeCheck::attention() const {
  require_float_precision();
  const bool paged = operation_.code == Feature::PagedAttention;
  require_rank(kQuery, 2, kRank, "[..., heads, tokens, width]");
  for (const std::size_t slot : {kKey, kValue}) {
    require_rank(slot, 2, paged ? 3 : kRank,
                 paged ? "[heads, tokens, width]" : "[..., heads, tokens, width]");
  }
  const Dims& query = shape(kQuery);
  const Index heads = shape(kKey)[kHead];
  if (query[kHead] != 0 && (heads == 0 || query[kHead] % heads != 0)) {
    reject("the keys' {} heads don't divide the query's {}", heads, query[kHead]);
  }
  const auto ending_in = [](Dims dims, Index size) {
    dims[kColumn] = size;
    return dims;
  };
  const Index width = shape(kValue)[kColumn];
  const Index page = shape(kKey)[kRow];
  const Index keys = paged ? operation_.count : page;
  require_shape(kKey, ending_in(shape(kKey), query[kColumn]));
  require_shape(kValue, ending_in(shape(kKey), width));
  require_shape(kOutput, ending_in(query, width));
  require_broadcast(kKey, query, tensors_[kQuery].rank, kHead);
  require_broadcast(kMask, ending_in(query, keys), tensors_[kQuery].rank);
  require_room(keys, "a row of scores");
  require_room(std::max(width, query[kColumn]) * (paged ? page : 1),
               paged ? "a head's page" : "a head");
  if (!paged) return;
  if (page == 0) reject("a page holds no tokens");
  for (const std::size_t slot : {kKeyPages, kValuePages}) {
    require_rank(slot, 1, 1, "[pages]");
    if (keys >= 0 && keys <= shape(slot)[kColumn] * page) continue;
    reject("the length is {}, but {} has {} pages of {} tokens", keys, name(slot),
           shape(slot)[kColumn], page);
  }
}

}  // namespace

void check_shapes(const Operation& operation, const MachineConfig& config) {
  // In the order of Family.
  constexpr std::array kChecks{&ShapeCheck::product_of_either_kind,
                               &ShapeCheck::embedding,
                               &ShapeCheck::map,
                               &ShapeCheck::row,
                               &ShapeCheck::pool,
                               &ShapeCheck::recurrent,
                               &ShapeCheck::attention};
  const auto family = static_cast<std::size_t>(traits_of(operation.code).family);
  (ShapeCheck(operation, config).*kChecks[family])();
}

}  // namespace caper::tensor::core

// What a graph becomes once its shapes are known: steps on views of buffers. No element is written
// twice, so steps may move as long as each comes after the writers of what it reads.
#pragma once

#include <caper/graph/graph.hpp>

#include "host/libs/graph/view.hpp"

namespace caper::graph::detail {

using tensor::Precision;

enum class Function : std::uint8_t {
  // Of two.
  Add,
  Subtract,
  Multiply,
  Divide,
  Minimum,
  Maximum,
  Power,
  Remainder,  ///< With the sign of the first.
  Modulo,     ///< With the sign of the second.
  Quantise,   ///< Rounds the first, adds the second, and saturates to the output's type.
  Equal,
  Greater,
  GreaterOrEqual,
  // Of one.
  Log,
  Exp,
  Sqrt,
  Relu,
  LeakyRelu,
  GeluTanh,
  GeluErf,
  Tanh,
  Sigmoid,
  Erf,
  Abs,
  Sign,
  Floor,
  Ceil,
  Round,
  Sin,
  Cos,
  Softplus,
  // Of a condition and two.
  Where
};

enum class Reduction : std::uint8_t { Sum, Mean, Min, Max, ArgMin, ArgMax, Product };

/// With each kind's inputs. Only the card runs those from BatchNorm to Gru.
enum class Kind : std::uint8_t {
  Map,             ///< The operands, which broadcast.
  Copy,            ///< It converts too.
  Reduce,          ///< The last `axes` axes, which the output has as 1.
  Calibrate,       ///< Gives the scale and the uint8 zero point that suit all of its input.
  Softmax,         ///< Along the last axis, as is the next.
  LogSoftmax,      //
  LayerNorm,       ///< x, scale and bias, over the last `axes` axes, as is the next.
  RmsNorm,         //
  Matmul,          ///< As ProductSlot has them, for the next too.
  Convolution,     //
  MaxPool,         ///< A second output gets the indices.
  AveragePool,     //
  BatchNorm,       ///< x, scale, bias, mean and variance.
  Requantise,      ///< A copy, of which one side is bytes with a scale and a zero point.
  Attention,       ///< Query, key, value and mask.
  PagedAttention,  ///< Query, a page of each, mask, the two tables, and pages just written.
  Lstm,            ///< x, both weights, both biases and the first states, as is the next.
  Gru,             //
  Code,            ///< Host code.
  Plugin
};

enum ProductSlot : std::uint8_t {
  kA,
  kB,
  kBias,
  // Scalars, which are read as the step is submitted. The last may be a vector for the card to
  // read.
  kScaleOfA,
  kZeroOfA,
  kZeroOfB,
  // Only the card has these: a factor for each column, and what a Calibrate gave for `a`.
  kScales,
  kCalibratedScale,
  kCalibratedZero
};

/// Each has an entry for every spatial axis.
struct Window {
  Shape kernel{};
  Shape stride{};
  Shape dilation{};
  Shape before{};
  Shape after{};
  bool count_padding = false;
  bool column_major = false;  ///< Of MaxPool's indices.
};

struct Step {
  using Code = std::function<void(const Views& in, const Views& out)>;

  [[nodiscard]] const View& input(std::size_t slot) const { return view_at(in, slot); }
  [[nodiscard]] bool is(Function which) const { return kind == Kind::Map && function == which; }
  [[nodiscard]] bool is_product() const {
    return kind == Kind::Matmul || kind == Kind::Convolution;
  }
  [[nodiscard]] bool is_read_when_submitted(std::size_t slot) const {
    return is_product() && slot >= kScaleOfA && slot <= kZeroOfB && input(slot) &&
           in[slot].size() == 1;
  }

  Kind kind = Kind::Code;
  Views in{};
  Views out{};
  Function function = Function::Add;
  Reduction reduction = Reduction::Sum;
  std::size_t axes = 1;
  double factor = 1;  ///< A product's or attention's scale, a norm's epsilon, or a slope.
  bool relu = false;  ///< After a product.
  float clip = tensor::kNoClip;
  Index count = 1;            ///< A convolution's groups, or the tokens in a paged cache.
  Index zero_point = 0;       ///< Of a Requantise, whose scale is `factor`.
  bool drop_nan = false;      ///< Of attention's weights.
  bool is_depthwise = false;  ///< A convolution that has been given to the vector unit.
  Window window{};
  tensor::Direction direction = tensor::Direction::Forward;
  bool reset_before_linear = false;
  Code code{};
  bool is_random = false;  ///< So it is run each time, even on constants.
  std::shared_ptr<Operator> plugin{};

  std::string layer{};
  std::string operation{};
  /// That its job must have.
  std::optional<Precision> precision{};
  /// Empty for the card.
  std::string why_host{};
};

struct Buffer {
  /// A page is of a KvCache, and keeps what is written to it.
  enum class Kind : std::uint8_t { Constant, Input, Temporary, Output, Page };

  Kind kind = Kind::Temporary;
  Index bytes = 0;
  std::byte* data = nullptr;  ///< Of a constant or a page.
  std::shared_ptr<const void> owner{};
  Index place = 0;  ///< The number of an input or an output, or a temporary's offset in the arena.
};

/// A buffer that is no more than a copy of a cache's pages.
struct PagedSource {
  View whole;
  View table;
  Views pages;
  std::size_t first_written = 0;
};

struct Program {
  [[nodiscard]] Buffer& buffer_of(const View& view) {
    return buffers[static_cast<std::size_t>(view.buffer)];
  }
  [[nodiscard]] const Buffer& buffer_of(const View& view) const {
    return buffers[static_cast<std::size_t>(view.buffer)];
  }
  [[nodiscard]] bool is_constant(const View& view) const {
    return view && buffer_of(view).kind == Buffer::Kind::Constant;
  }
  /// Views whose buffers have their memory, bound to that.
  [[nodiscard]] View bound(View view) const {
    if (view) view.base = buffer_of(view).data;
    return view;
  }

  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  Views outputs;
  std::map<Index, PagedSource> paged;  ///< By buffer.
};

}  // namespace caper::graph::detail

// The operations, and jobs made of them. Include <caper/tensor.hpp>.
// docs/model/tensor-arithmetic.md says how each rounds.
//
// These functions only describe work, and touch no element. Inputs come first, and then outputs,
// which are yours to allocate. An output may not overlap another tensor of its operation, but that
// it may be the very same view as an input marked "in place".
#pragma once

#include <array>
#include <caper/tensor/tensor.hpp>
#include <limits>
#include <memory>
#include <string_view>

namespace caper::tensor {

namespace detail {
struct Encoded;
}

/// A plain value, which may be put in any number of jobs. It does not keep its tensors' memory.
class Operation {
 public:
  Operation(const Operation&) = default;
  Operation& operator=(const Operation&) = default;
  ~Operation() = default;

  [[nodiscard]] std::string_view name() const;

 private:
  friend struct detail::Encoded;
  friend class detail::Encoder;
  explicit Operation(std::shared_ptr<const detail::Encoded> encoded)
      : encoded_(std::move(encoded)) {}

  std::shared_ptr<const detail::Encoded> encoded_;
};

/// Operations that the AFU runs in order, each seeing the results of those before it.
struct Job {
  std::vector<Operation> operations{};
  /// Of its matrix multiplies, convolutions, recurrent layers and attention.
  Precision precision = Precision::Float32;
};

inline constexpr float kNoClip = std::numeric_limits<float>::infinity();

// Element by element. Inputs broadcast to the output's shape, as in NumPy. All work in place.

Operation add(const Tensor& a, const Tensor& b, const Tensor& out);
Operation subtract(const Tensor& a, const Tensor& b, const Tensor& out);
Operation multiply(const Tensor& a, const Tensor& b, const Tensor& out);
Operation divide(const Tensor& a, const Tensor& b, const Tensor& out);
Operation minimum(const Tensor& a, const Tensor& b, const Tensor& out);
Operation maximum(const Tensor& a, const Tensor& b, const Tensor& out);
Operation log(const Tensor& x, const Tensor& out);
Operation exp(const Tensor& x, const Tensor& out);
Operation sqrt(const Tensor& x, const Tensor& out);
/// 1 / sqrt(x + epsilon).
Operation inverse_sqrt(const Tensor& x, const Tensor& out, float epsilon = 0);
Operation relu(const Tensor& x, const Tensor& out, float clip = kNoClip);
Operation leaky_relu(const Tensor& x, const Tensor& out, float slope = 0.01F, float clip = kNoClip);
/// The tanh approximation, as on Telum.
Operation gelu(const Tensor& x, const Tensor& out);
Operation gelu_erf(const Tensor& x, const Tensor& out);
Operation tanh(const Tensor& x, const Tensor& out);
Operation sigmoid(const Tensor& x, const Tensor& out);
/// Copies to the output's type and strides, quantising or dequantising an integer type.
Operation transform(const Tensor& x, const Tensor& out);

struct BatchNormOptions {
  /// Both or neither. Without them it is x * scale + bias, as on Telum.
  Tensor mean{};
  Tensor variance{};
  float epsilon = 1e-5F;
  std::int64_t axis = 1;  ///< The channels'. The parameters are vectors of its size.
};
Operation batch_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, const Tensor& out,
                     const BatchNormOptions& options = {});

// Along axes. Those whose output has the input's shape work in place.

struct SoftmaxOptions {
  std::int64_t axis = -1;
  bool log = false;
  /// If not 0, only so many leading elements count, and the rest get none.
  std::int64_t count = 0;
};
Operation softmax(const Tensor& x, const Tensor& out, const SoftmaxOptions& options = {});

struct NormOptions {
  /// They broadcast to the input's shape.
  Tensor scale{};
  Tensor bias{};
  float epsilon = 1e-5F;
  std::int64_t axes = 1;  ///< How many of the last dimensions are normalised together.
};
Operation layer_norm(const Tensor& x, const Tensor& out, const NormOptions& options = {});
Operation rms_norm(const Tensor& x, const Tensor& out, const NormOptions& options = {});
/// x / max(its Euclidean length, epsilon).
Operation l2_normalise(const Tensor& x, const Tensor& out, std::int64_t axis = -1,
                       float epsilon = 1e-12F);

/// The outputs of these four have the reduced axes as 1, or lack them. An index counts the
/// elements of the axes in row-major order, and is int32 or int64.
Operation reduce(const Tensor& x, Reduction reduction, const Tensor& out, const Shape& axes = {-1});
/// A `sample` variance divides by one less than the count.
Operation moments(const Tensor& x, const Tensor& mean, const Tensor& variance,
                  const Shape& axes = {-1}, bool sample = false);
/// The float32 scale and the uint8 zero point that spread 0 and all of the elements over 0 to 255,
/// as ONNX's DynamicQuantizeLinear chooses them.
Operation calibrate(const Tensor& x, const Tensor& scale, const Tensor& zero_point,
                    const Shape& axes = {-1});
/// The Euclidean distance between rows: Telum's "norm". `b` broadcasts to a's shape.
Operation distance(const Tensor& a, const Tensor& b, const Tensor& out);

/// Turns element i of each row with element i + width / 2, or `interleaved` 2i with 2i + 1. The
/// cosine and sine broadcast to [..., width / 2]. To turn part of a row, pass slices.
Operation rotary(const Tensor& x, const Tensor& cosine, const Tensor& sine, const Tensor& out,
                 bool interleaved = false);

// On the matrix array.

struct MatmulOptions {
  Tensor bias{};  ///< It broadcasts to the output's shape, and works in place.
  bool transpose_a = false;
  bool transpose_b = false;
  float scale = 1;  ///< Of the product, before the bias.
  bool relu = false;
  float clip = kNoClip;  ///< Of the ReLU.
  /// Compares the product with the bias instead of adding that, which gives 1 or 0.
  Comparison compare = Comparison::None;
  // With any of these it is in int8, whatever the job's precision. The AFU reads them, so an
  // earlier operation of the job may write them.
  Tensor scales{};         ///< [n] or one: more factors of the product's columns.
  Tensor b_zero_points{};  ///< [n] or one, of b's type, in place of its own zero point.
  /// Both or neither, of one element each, as calibrate() gives them. They quantise an `a` of
  /// floats to uint8.
  Tensor a_scale{};
  Tensor a_zero_point{};
};
/// [..., m, k] by [..., k, n] gives [..., m, n]. The leading dimensions broadcast.
Operation matmul(const Tensor& a, const Tensor& b, const Tensor& out,
                 const MatmulOptions& options = {});

/// Height, then width.
using Pair = std::array<std::int64_t, 2>;

struct Padding {
  /// What gives ceil(size / stride) outputs, with an odd one at the end.
  static Padding same() { return {.automatic = true}; }
  static Padding all(std::int64_t each) { return {.before = {each, each}, .after = {each, each}}; }

  Pair before{};
  Pair after{};
  bool automatic = false;
};

struct ConvolutionOptions {
  Tensor bias{};  ///< [filters], or what broadcasts to the output's shape; that works in place.
  Pair stride{1, 1};
  Padding padding{};
  Pair dilation{1, 1};
  std::int64_t groups = 1;
  bool relu = false;
  float clip = kNoClip;
};
/// [images, channels, h, w] with [filters, channels / groups, kh, kw] gives [images, filters, oh,
/// ow], where oh = (h + padding - (kh - 1) * dilation - 1) / stride + 1.
Operation convolution(const Tensor& x, const Tensor& kernel, const Tensor& out,
                      const ConvolutionOptions& options = {});
/// The same bits, where each channel is a group with one filter, in floats. It uses the vector unit
/// for many channels at once, and so takes fewer cycles. `options.groups` may be left at 1.
Operation depthwise_convolution(const Tensor& x, const Tensor& kernel, const Tensor& out,
                                const ConvolutionOptions& options = {});

struct PoolOptions {
  Pair kernel{2, 2};
  std::optional<Pair> stride{};  ///< The kernel's size, unless given.
  Padding padding{};
  Pair dilation{1, 1};
  bool count_padding = false;  ///< In an average's divisor.
};
Operation max_pool(const Tensor& x, const Tensor& out, const PoolOptions& options = {});
Operation average_pool(const Tensor& x, const Tensor& out, const PoolOptions& options = {});

/// With D directions, G gates (4 or 3) and H hidden units. A D of 1 may be left out. Any output may
/// be too, and an absent bias or first state is zero.
struct RecurrentOptions {
  Tensor input_bias{};    ///< [D, G * H]
  Tensor hidden_bias{};   ///< [D, G * H]
  Tensor first_hidden{};  ///< [D, batch, H], as are the next three.
  Tensor first_cell{};
  Tensor last_hidden{};  ///< It may be first_hidden, in place.
  Tensor last_cell{};    ///< Likewise.
  Direction direction = Direction::Forward;
  GateOrder gates = GateOrder::Onnx;
  /// A GRU resets after its linear step, as on Telum and in PyTorch. ONNX's default is before.
  bool reset_before_linear = false;
};
/// x is [time, batch, features], the weights are [D, G * H, features] and [D, G * H, H], and the
/// output is [time, D, batch, H].
Operation lstm(const Tensor& x, const Tensor& input_weights, const Tensor& hidden_weights,
               const Tensor& out, const RecurrentOptions& options = {});
Operation gru(const Tensor& x, const Tensor& input_weights, const Tensor& hidden_weights,
              const Tensor& out, const RecurrentOptions& options = {});

struct AttentionOptions {
  /// It broadcasts to [..., heads, queries, keys]. Floats are added to the scores; false hides a
  /// key.
  Tensor mask{};
  /// The queries are the last of the tokens, and none sees a later one.
  bool causal = false;
  std::optional<float> scale{};  ///< 1 / sqrt(width), unless given.
  bool drop_nan = false;         ///< Weights that are NaN count as 0, as in PyTorch's ONNX files.
};
/// Each is [..., heads, tokens, width]. The keys and values may have fewer heads, each of which
/// serves a run of the query's.
Operation attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& out,
                    const AttentionOptions& options = {});

// Through the program's pointers. What they point to must not overlap the output, which is not
// checked.

/// One sequence's keys and values, in pages that lie anywhere.
struct PagedCache {
  Tensor key_table;  ///< [pages] of pointers, as is the next, which may be the same table.
  Tensor value_table;
  Tensor key_page;  ///< Tensor::in_block() of [heads, tokens, width], as is the next.
  Tensor value_page;
  std::int64_t length = 0;  ///< In tokens. What lies beyond it is not read.
};
Operation paged_attention(const Tensor& query, const PagedCache& cache, const Tensor& out,
                          const AttentionOptions& options = {});

struct EmbeddingOptions {
  /// [bags, entries] of int32 or int64, which choose from a table of [rows]. Without it the table
  /// is itself [bags, entries].
  Tensor indices{};
  std::size_t offset = 0;  ///< Bytes from each pointer to its row.
  float scale = 1;         ///< Of each sum.
};
/// Each row of the [bags, width] output is the sum of its bag's rows, which are contiguous and of
/// `row_type`. A null pointer or a negative index adds nothing, so bags may differ in size.
Operation embedding(const Tensor& table, DataType row_type, const Tensor& out,
                    const EmbeddingOptions& options = {});

}  // namespace caper::tensor

// The names that the tensor AFU and its library have in common. Include <caper/tensor.hpp>.
#pragma once

#include <cstdint>

namespace caper::tensor {

enum class DataType : std::uint8_t {
  Float32,
  Float16,
  BFloat16,
  Int8,  ///< Quantised: it stands for (q - zero_point) * scale.
  Int32,
  Int64,
  Bool,     ///< A byte, for attention's mask.
  Pointer,  ///< For tables of rows and of pages.
  UInt8,    ///< Quantised, as Int8 is.
};

/// What the matrix array rounds its operands to. It sums in float32, or in int32 for Int8.
enum class Precision : std::uint8_t { Float32, BFloat16, Int8 };

/// What an accelerator may have. Their numbers may change between versions.
enum class Feature : std::uint8_t {
  // Operations.
  Matmul,
  Convolution,
  Embedding,
  Add,
  Subtract,
  Multiply,
  Divide,
  Minimum,
  Maximum,
  Log,
  Exp,
  Sqrt,
  InverseSqrt,
  Relu,
  LeakyRelu,
  Gelu,
  GeluErf,
  Tanh,
  Sigmoid,
  BatchNorm,
  Transform,
  Softmax,
  LayerNorm,
  RmsNorm,
  L2Normalise,
  Distance,
  Moments,
  ReduceSum,
  ReduceMean,
  ReduceExtreme,  ///< The minimum, the maximum, or the index of either.
  Rotary,
  MaxPool,
  AveragePool,
  Lstm,
  Gru,
  Attention,
  PagedAttention,
  // Forms of them.
  Float32Precision,
  BFloat16Precision,
  Int8Precision,
  MatmulTranspose,  ///< An operand whose columns, and not its rows, are contiguous.
  MatmulBroadcastA,
  MatmulCompare,
  ExplicitPadding,  ///< Other than none, or Padding::same().
  Groups,
  Dilation,
  Broadcasting,    ///< In element-wise operations.
  VectorNorm,      ///< A layer norm's scale or bias has more than one element.
  SoftmaxCount,    ///< SoftmaxOptions::count.
  GruResetBefore,  ///< RecurrentOptions::reset_before_linear.
  UnsignedBytes,   ///< Tensors of uint8.
  MatmulScales,    ///< Scales or zero points that are tensors.
  // Operations again. Recordings and users' AFUs hold the numbers above, so they can't move.
  Calibrate,
  DepthwiseConvolution,
};

enum class Reduction : std::uint8_t { Sum, Mean, Min, Max, ArgMin, ArgMax };

enum class Comparison : std::uint8_t {
  None,
  Greater,
  GreaterEqual,
  Equal,
  NotEqual,
  LessEqual,
  Less
};

enum class Direction : std::uint8_t { Forward, Backward, Both };

/// The order of the gates in the weights. For an LSTM: input, output, forget and cell. For a GRU:
/// update (z), reset and hidden.
enum class GateOrder : std::uint8_t {
  Onnx,     ///< I, O, F, C and Z, R, H.
  PyTorch,  ///< I, F, C, O and R, Z, H.
  Telum,    ///< F, I, C, O and Z, R, H.
};

}  // namespace caper::tensor

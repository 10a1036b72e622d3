// The tensor AFU's job, and the list of operations that it follows. hdl/tensor/tensor_pkg.sv has
// the same offsets. It is not installed: caper::tensor is what writes it.
#pragma once

#include <array>
#include <caper/layout.hpp>
#include <caper/tensor/types.hpp>

namespace caper::tensor::core {

inline constexpr std::uint16_t kDeviceId = 7;
/// The most commands that it has in flight.
inline constexpr unsigned kTags = 64;
inline constexpr std::size_t kRank = 6;
inline constexpr std::size_t kSlots = 10;

using Index = std::int64_t;
using Dims = std::array<Index, kRank>;
inline constexpr Dims kOnes{1, 1, 1, 1, 1, 1};

/// A tensor. Its `rank` dimensions are the last ones. Any of size 1 has stride 0, so it broadcasts.
struct View {
  std::uint64_t address = 0;
  std::uint8_t present = 0;
  DataType type = DataType::Float32;
  std::uint8_t rank = 0;
  std::uint8_t quantised = 0;
  std::int32_t zero_point = 0;
  float scale = 1;
  float reciprocal = 1;
  std::uint64_t unused = 0;
  Dims shape = kOnes;
  Dims strides{};  ///< In elements.

  explicit operator bool() const { return present != 0; }
};

/// Each is for height, then width.
struct Window {
  using Pair = std::array<std::int32_t, 2>;
  Pair kernel{1, 1};
  Pair stride{1, 1};
  Pair dilation{1, 1};
  Pair before{};
  Pair after{};
};

enum Flag : std::uint8_t {
  kRelu = 1,
  kLogarithm = 2,
  kSample = 4,
  kCountPadding = 8,
  kCausal = 16,
  kResetBefore = 32,
  kInterleaved = 64,
  kScaled = 128,  ///< A multiply has tensors beyond the common slots, and is in int8.
};

/// Attention's `mode`, if a query whose weights are NaN is to give zeros.
inline constexpr std::uint8_t kDropsNan = 1;

/// What a recurrent operation's `mode` is, once it has been lowered to an element-wise one.
enum class RecurrentCell : std::uint8_t { Zero, LstmState, LstmHidden, GruReset, GruHidden };

/// A line of its own, and then a line for each tensor. plan/traits.cpp says what each slot holds.
struct Operation {
  HostPtr<const Operation> next{};
  Feature code = Feature::Matmul;
  std::uint8_t flags = 0;
  std::uint8_t mode = 0;  ///< A Reduction, Comparison or Direction.
  std::uint8_t axes = 1;  ///< How many of the last dimensions make a row.
  GateOrder gates = GateOrder::Onnx;
  std::array<std::uint8_t, 3> unused_bytes{};
  float alpha = 1;  ///< A scale, slope or epsilon.
  float clip = __builtin_inff();
  Index count = 0;  ///< Groups, a softmax's leading elements, or the tokens in a paged cache.
  Window window{};
  std::uint64_t workspace = 0;
  std::array<std::uint64_t, 6> unused_words{};
  std::array<View, kSlots> tensors{};

  [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(View) == 128 && offsetof(Operation, tensors) == 128);

/// The slots that are fetched with an operation's first line. Few operations have more.
inline constexpr std::size_t kCommonSlots = 4;

struct Machine {
  std::uint16_t array_size = 0;
  std::uint16_t vector_width = 0;
  std::uint32_t scratchpad_kib = 0;
};

struct Arguments {
  HostPtr<const Operation> first{};
  Precision precision = Precision::Float32;
  // What the C++ AFU is to model, and with how many of the host's threads. The RTL ignores these.
  std::uint8_t float32_passes = 1;
  std::uint16_t threads = 1;
  std::uint32_t unused = 0;
  Machine machine{};
};

/// An empty list makes the job a query.
struct Results {
  std::uint64_t finished = 0;   ///< Operations. If the job failed, the next one is why.
  std::uint64_t bad_index = 0;  ///< Not 0 if an embedding's index lay beyond its table.
  std::uint64_t features = 0;
  Machine machine{};
  std::uint64_t array_cycles = 0;  ///< In which a row entered the array.
  std::uint64_t cycles = 0;
};

using WireJob = caper::Job<Arguments, Results>;

constexpr std::uint64_t bit_of(Feature feature) {
  return std::uint64_t{1} << static_cast<unsigned>(feature);
}
static_assert(bit_of(Feature::GruResetBefore) == std::uint64_t{1} << 49, "released numbers stay");
inline constexpr std::size_t kFeatures =
    static_cast<std::size_t>(Feature::DepthwiseConvolution) + 1;
inline constexpr std::uint64_t kEveryFeature = (std::uint64_t{1} << kFeatures) - 1;

}  // namespace caper::tensor::core

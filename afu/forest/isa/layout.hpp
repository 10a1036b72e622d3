// What the forest AFU finds in the program's memory: its job, a forest, and the nodes.
#pragma once

#include <caper/layout.hpp>

namespace caper::forest::core {

inline constexpr std::uint16_t kDeviceId = 0x0008;

inline constexpr std::uint32_t kMaxTrees = 1U << 20;
inline constexpr std::uint32_t kMaxFeatures = 1U << 24;
inline constexpr std::uint32_t kMaxOutputs = 1U << 16;
/// A longer path makes the job invalid, so that a cycle ends.
inline constexpr std::uint32_t kMaxDepth = 1U << 16;
inline constexpr std::uint32_t kMaxRowsInFlight = 256;

/// A value as an unsigned number in the same order, with one zero, and NaN above infinity. So any
/// comparison, with a missing value on either side, asks whether a key lies in one range.
using Key = std::uint64_t;
inline constexpr Key kMissingKey = ~Key{0};
inline constexpr Key kZeroKey = Key{1} << 63;

inline Key key_of(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t magnitude = bits & ~kZeroKey;
  const Key key = bits == magnitude ? kZeroKey + magnitude : kZeroKey - magnitude;
  return magnitude > 0x7FF0'0000'0000'0000 ? kMissingKey : key;
}

inline double magnitude_of(Key key) {
  return std::bit_cast<double>(key < kZeroKey ? kZeroKey - key : key - kZeroKey);
}

enum class Kind : std::uint8_t {
  Range,        ///< Goes to next[1] if key - first < extent, modulo 2^64, or else to next[0].
  Mask,         ///< The same if bit (truncated value - first) of `extent` is set.
  ChainedLeaf,  ///< Adds the double in `first` to an output, and goes to next[0].
  Leaf,         ///< The same, but ends the walk.
};

struct alignas(32) Node {
  std::uint64_t first = 0;
  std::uint64_t extent = 0;
  HostPtr<const Node> next{};  ///< Anywhere, but both of a pair in one page.
  std::uint32_t index = 0;     ///< Of the feature or the output.
  Kind kind = Kind::Leaf;
  std::uint8_t missing_is_member = 0;          ///< For a mask.
  std::uint8_t truncates_negative_values = 0;  ///< For a mask: above -1, they have the code 0.
};
static_assert(sizeof(Node) == 32);

/// The AFU fetches the aligned page that a pointer leads to.
inline constexpr std::size_t kPageBytes = 4096;
inline constexpr std::size_t kNodesInAPage = kPageBytes / sizeof(Node);

/// How an output's leaf values make its margin, in the trees' order. The last two ignore NaN.
enum class Combine : std::uint8_t { Sum, SumOfFloats, Least, Greatest };

struct Forest {
  HostPtr<const HostPtr<const Node>> roots{};
  HostPtr<const double> initial_margins{};
  std::uint32_t trees = 0;
  std::uint32_t features = 0;  ///< Only so many of each row are read.
  std::uint32_t outputs = 0;
  /// All of the buffered rows go through so many trees before any goes through the next.
  std::uint32_t trees_in_a_pass = 1;
  Combine combine = Combine::Sum;
  std::uint8_t rounds_to_float = 0;  ///< Rows of doubles, before they are compared.
};

struct Arguments {
  HostPtr<const Forest> forest{};
  HostPtr<const std::byte> rows{};
  HostPtr<double> margins{};  ///< [count, outputs]
  std::uint64_t count = 0;
  std::int64_t row_pitch = 0;  ///< In bytes, as is the next.
  std::int64_t feature_pitch = 0;
  std::uint32_t node_store_kib = 0;
  std::uint16_t rows_in_flight = 0;
  std::uint8_t is_double = 0;
  /// The forest has not changed since any earlier job, so what the AFU holds of it is still good.
  std::uint8_t is_unchanged = 0;
};

struct Results {
  std::uint64_t cycles = 0;
  std::uint64_t nodes_visited = 0;
};

using WireJob = Job<Arguments, Results>;

}  // namespace caper::forest::core

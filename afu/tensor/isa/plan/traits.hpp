// What each operation is called, what its tensors are, and what it costs the vector unit.
#pragma once

#include <string_view>

#include "afu/tensor/isa/plan/view.hpp"

namespace caper::tensor::core {

enum class Family : std::uint8_t { Product, Embedding, Map, Row, Pool, Recurrent, Attention };

/// One bit for each DataType.
using Types = unsigned;
constexpr Types type_bit(DataType type) { return 1U << static_cast<unsigned>(type); }

struct Role {
  const char* name;
  Types types;
  bool output = false;
  bool optional = false;
  /// It may be the very same view as the output.
  bool in_place = false;
  /// Its address is an offset from pointers that only the AFU reads.
  bool relative = false;
};

struct Traits {
  const char* name;
  Family family;
  std::span<const Role> roles;
  /// Assumed: the operations of a lane for each element.
  Index cost = 1;
};

/// Whether it is an operation's code, and neither a form nor an unknown number.
constexpr bool is_operation(Feature code) {
  return code <= Feature::PagedAttention ||
         (code >= Feature::Calibrate && static_cast<std::size_t>(code) < kFeatures);
}
const Traits& traits_of(Feature operation);
/// How many of its slots the AFU fetches.
std::size_t slots_of(const Operation& operation);

std::string_view name_of(Feature feature);
std::string_view name_of(DataType type);

// The slots of Operation::tensors.
inline constexpr std::size_t kOutput = 0, kInput = 1;
inline constexpr std::size_t kA = 1, kB = 2, kBias = 3;
inline constexpr std::size_t kScales = 4, kZerosOfB = 5, kScaleOfA = 6, kZeroOfA = 7;
inline constexpr std::size_t kTable = 1, kRowLayout = 2, kIndices = 3;
inline constexpr std::size_t kVariance = 2, kZeroPoint = 2;
inline constexpr std::size_t kQuery = 1, kKey = 2, kValue = 3, kMask = 4, kKeyPages = 5,
                             kValuePages = 6;
inline constexpr std::size_t kInputWeights = 2, kHiddenWeights = 3, kInputBias = 4, kHiddenBias = 5,
                             kFirstHidden = 6, kLastHidden = 7, kFirstCell = 8, kLastCell = 9;

}  // namespace caper::tensor::core

// The entries of a recording's streams. Stored files must open in every later release, so a change
// here is a new version of the format in docs/reference/recording-file.md.
#pragma once

#include <bit>

#include "psl_model/interface/port.hpp"

namespace caper::instrument::recording {

/// An entry's first byte. Those below kFirstCode begin an input, and are its signals.
enum class Code : std::uint8_t {
  Collected = 0x40,
  Output,
  Book,
  Complete,
  Message,
  Failure,
  Finish,
  File,  ///< Its name, its length and its bytes. From version 2.
  Axi,   ///< One of the events of the Output that follows. From version 3.
};
inline constexpr auto kFirstCode = static_cast<std::uint8_t>(Code::Collected);

enum MmioFlag : std::uint8_t { kRead = 1, kDoubleword = 2, kDescriptor = 4 };

enum AxiFlag : std::uint8_t { kWrite = 1, kExclusive = 2, kCached = 4, kStream = 8, kEnds = 16 };

/// A longer text is cut.
inline constexpr std::size_t kMostTextBytes = 32 << 10;

/// Stands for the data of a store at fast speed, which a replay only compares.
std::uint64_t digest_of(const psl::Range& range);

/// The bytes that follow a Complete.
inline std::size_t loaded_bytes(const psl::Range& range, std::size_t moved) {
  return range.store || range.buffer == nullptr ? 0 : moved;
}

static_assert(std::endian::native == std::endian::little);
static_assert(psl::ToAfu::kJob == 1 && psl::ToAfu::kMmio == 2 && psl::ToAfu::kDeliver == 4 &&
              psl::ToAfu::kRequest == 8 && psl::ToAfu::kCollect == 16 &&
              psl::ToAfu::kResponse == 32);
static_assert(psl::FromAfu::kCommand == 1 && psl::FromAfu::kMmioAck == 2 &&
              psl::FromAfu::kJobDone == 4 && psl::FromAfu::kRunningChanged == 8 &&
              psl::FromAfu::kTimebaseRequest == 16 && psl::FromAfu::kBadDataParity == 32 &&
              psl::FromAfu::kHalted == 64 && psl::FromAfu::kJobAck == 128 &&
              psl::FromAfu::kWarning == 256 && psl::FromAfu::kContextEnded == 512 &&
              psl::FromAfu::kAxi == 1024 && psl::FromAfu::kViolation == 2048);

}  // namespace caper::instrument::recording

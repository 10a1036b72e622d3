#pragma once

#include <cstddef>
#include <cstdint>

#include "psl_model/interface/protocol.hpp"

namespace caper::rtl::capi2 {

/// An atomic operation on a little-endian number in memory.
struct Atomic {
  /// The codes of d0h_datomic_op. The first eight also exist with kNoFetch.
  enum Code : std::uint8_t {
    kAdd = 0x00,
    kXor = 0x01,
    kOr = 0x02,
    kAnd = 0x03,
    kMaxUnsigned = 0x04,
    kMaxSigned = 0x05,
    kMinUnsigned = 0x06,
    kMinSigned = 0x07,
    kSwap = 0x08,
    kSwapIfUnequal = 0x10,
    kSwapIfEqual = 0x11,
    kIncrementBounded = 0x18,
    kIncrementIfEqual = 0x19,
    kDecrementBounded = 0x1C,
    kNoFetch = 0x20,
    kStoreTwin = 0x38,
  };

  psl::Address address = 0;
  unsigned size = 0;
  unsigned code = 0;
  std::uint64_t first = 0;   ///< The operand, or what a swap compares with.
  std::uint64_t second = 0;  ///< What a swap stores.
  std::uint64_t fetched = 0;

  [[nodiscard]] bool is_valid() const;
  [[nodiscard]] bool fetches() const { return code < kNoFetch; }
  /// Makes the command name the least aligned block that holds all its numbers.
  void aim(psl::Command& command) const;
  /// Applies it to a copy of its line, and sets `fetched`. False if the line is to stay as it is.
  bool apply(std::byte* line);

 private:
  /// The number that it is compared with, or else itself.
  [[nodiscard]] psl::Address neighbour() const;
  [[nodiscard]] std::uint64_t combine(std::uint64_t old) const;
};

std::uint64_t load(const std::byte* from, unsigned size, bool little_endian = true);
void store(std::byte* to, unsigned size, std::uint64_t value, bool little_endian = true);

}  // namespace caper::rtl::capi2

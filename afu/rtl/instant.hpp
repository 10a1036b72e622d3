#pragma once

#include <cstdint>

#include "psl_model/interface/protocol.hpp"

namespace caper::rtl {

/// A time in a design's simulation, where a cycle of the card lasts 4 ns whatever the profile says.
struct Instant {
  static constexpr std::uint32_t kWhole = 1 << 16;
  static constexpr std::uint32_t kHalf = kWhole / 2;

  psl::Cycle cycle = 0;
  std::uint32_t part = 0;  ///< Of that cycle, up to kWhole.

  /// `per_cycle` is even. For a whole number of half cycles, this is one multiplication.
  [[nodiscard]] std::uint64_t in_units(std::uint64_t per_cycle) const {
    const std::uint64_t half = per_cycle / 2;
    return (2 * cycle + part / kHalf) * half + part % kHalf * half / kHalf;
  }
};

}  // namespace caper::rtl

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

  [[nodiscard]] std::uint64_t in_units(std::uint64_t per_cycle) const {
    return cycle * per_cycle + part * per_cycle / kWhole;
  }
};

}  // namespace caper::rtl

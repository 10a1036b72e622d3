#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace caper::psl {

/// The things that chaos does, each of which can be left out.
enum class ChaosKind : std::uint8_t {
  Delays,
  Transfers,
  IdleBuses,
  Wed,
  InitialState,
  Faults,
  Evictions,
  Atomics,
  Credits,
  Rules,
  Parity,
  Room,
  Reordering,
  Handshakes,
};

/// As `caper run --chaos-except` takes them, so they never change.
inline constexpr std::array kChaosKindNames{
    "delays", "transfers", "idle-buses", "wed",    "initial-state", "faults",     "evictions",
    "claims", "credits",   "rules",      "parity", "room",          "reordering", "handshakes"};

struct ChaosKinds {
  unsigned bits = 0;

  static constexpr ChaosKinds all() { return {(1U << kChaosKindNames.size()) - 1}; }

  [[nodiscard]] constexpr bool any() const { return bits != 0; }
  [[nodiscard]] constexpr bool has(ChaosKind kind) const {
    return (bits >> static_cast<unsigned>(kind) & 1U) != 0;
  }
  [[nodiscard]] constexpr ChaosKinds without(ChaosKind kind) const {
    return {bits & ~(1U << static_cast<unsigned>(kind))};
  }
};

/// ha_croom while the AFU runs. The manual gives it no value, so most seeds cut the profile's, but
/// not so far that too few commands are in flight to be reordered.
constexpr unsigned credits_for(unsigned credits, ChaosKinds chaos, std::uint64_t seed) {
  constexpr unsigned kLeast = 16;
  constexpr std::array kQuarters{4U, 1U, 2U, 3U};
  if (!chaos.has(ChaosKind::Room)) return credits;
  return std::max(credits * kQuarters[seed % 4] / 4, std::min(credits, kLeast));
}

}  // namespace caper::psl

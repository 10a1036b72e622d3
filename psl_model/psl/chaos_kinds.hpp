#pragma once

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
  Claims,
  Credits,
  Rules,
  Parity,
  Room,
};

/// As `caper run --chaos-except` takes them, so they never change.
inline constexpr std::array kChaosKindNames{"delays",        "transfers", "idle-buses", "wed",
                                            "initial-state", "faults",    "evictions",  "claims",
                                            "credits",       "rules",     "parity",     "room"};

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

}  // namespace caper::psl

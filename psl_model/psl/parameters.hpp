#pragma once

#include "psl/protocol.hpp"

namespace caper::psl {

struct Parameters {
  /// The PSL and AFU clock of a POWER8 card.
  unsigned clock_mhz = 250;
  /// What IBM's simulator gives, and existing AFUs are sized for.
  unsigned credits = 64;
  /// From a command to its response on idle buses: the 882 ns measured for a read on POWER8,
  /// assumed for every command. At least 16.
  Cycle latency = 220;
  /// How long the AFU may take over a Reset, a Start or an MMIO access. Assumed.
  Cycle handshake_limit = 1'000'000;
};

}  // namespace caper::psl

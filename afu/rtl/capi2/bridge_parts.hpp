#pragma once

#include <utility>

#include "afu/rtl/capi/lanes.hpp"
#include "afu/rtl/capi2/itags.hpp"
#include "afu/rtl/capi2/requester.hpp"
#include "afu/rtl/capi2/violations.hpp"
#include "psl_model/interface/chaos_kinds.hpp"
#include "psl_model/interface/random.hpp"

namespace caper::rtl::capi2 {

/// Copies a line between memory order and a bus. Returns the odd parity of each doubleword of the
/// destination, the first in bit 0.
inline std::uint16_t copy_line(void* to, const void* from) {
  using psl::kHalfLineBytes;
  const std::byte* second = static_cast<const std::byte*>(from) + kHalfLineBytes;
  copy_reversed(to, second);
  copy_reversed(static_cast<std::byte*>(to) + kHalfLineBytes, from);
  return static_cast<std::uint16_t>(odd_parities(from) << 8 | odd_parities(second));
}

/// What the ports of a bridge share, from one Reset to the next.
struct BridgeParts {
  BridgeParts(unsigned room, psl::ChaosKinds kinds, std::uint64_t seed)
      : credits(room), chaos(kinds), seeds(seed), requester(room) {}

  /// Each port draws from its own, and for transfers only, so that the host's pace changes no
  /// choice.
  psl::Random new_random() { return psl::Random(seeds.next()); }

  void violate(const Rule& rule, const std::string& detail) { violations.add(now, rule, detail); }

  Cycle now = 0;
  const unsigned credits;
  const psl::ChaosKinds chaos;
  psl::Random seeds;
  Requester requester;
  Itags itags;
  Violations violations;
};

}  // namespace caper::rtl::capi2

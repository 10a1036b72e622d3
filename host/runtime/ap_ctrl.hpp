// The control registers of an HLS kernel.
#pragma once

#include "psl_model/interface/protocol.hpp"

namespace caper::runtime::ap_ctrl {

inline constexpr std::uint32_t kControl = 0x00, kInterruptStatus = 0x0c;
inline constexpr std::uint32_t kStart = 1U << 0, kDone = 1U << 1, kIdle = 1U << 2,
                               kContinue = 1U << 4;

/// Whether a run has ended, which under ap_ctrl_chain it then acknowledges. `access` makes an
/// MmioAccess and gives what it has read.
template <typename Access>
bool poll(bool is_handshake, Access access) {
  const std::uint64_t control = access({.offset = kControl, .doubleword = false});
  const bool is_done = (control & kDone) != 0;
  // Done is lost if the program has read the register itself.
  if (is_handshake) return is_done || (control & (kIdle | kStart)) == kIdle;
  if (is_done) access({.data = kContinue, .offset = kControl, .read = false, .doubleword = false});
  return is_done;
}

}  // namespace caper::runtime::ap_ctrl

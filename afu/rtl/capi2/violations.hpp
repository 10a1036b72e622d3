// The rules that the bridge checks, as the model can't. docs/reference/capi2-interface.md lists
// them.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "psl_model/interface/port.hpp"

namespace caper::rtl::capi2 {

struct Rule {
  const char* name;
  const char* broken;
};

namespace rules {

inline constexpr Rule kStopped{"command-while-stopped",
                               "a command before Start, or while ah_jrunning is low"};
inline constexpr Rule kCredit{"no-credit", "a command without a credit"};
inline constexpr Rule kTagReused{"tag-reused",
                                 "ah_ctag is already in use by an unanswered command"};
inline constexpr Rule kOpcode{"bad-opcode", "ah_com is not a CAPI 2.0 command"};
inline constexpr Rule kReadLatency{"bad-read-latency", "ah_brlat is not 0, 1 or 2"};
inline constexpr Rule kDataParity{"data-parity", "ah_brpar is wrong"};
inline constexpr Rule kSwapAlignment{"misaligned",
                                     "ah_cea of a compare and swap is not a multiple of 16"};

inline constexpr Rule kDmaStopped{"dma-while-stopped",
                                  "a DMA request before Start, or while ah_jrunning is low"};
inline constexpr Rule kDmaType{"bad-dma-type", "a DMA request's type is a reserved value"};
inline constexpr Rule kDmaCredit{"no-dma-credit",
                                 "a DMA request while 8 of its direction have not been sent"};
inline constexpr Rule kItag{
    "bad-itag", "a DMA request's itag is not an unused translation for its port and direction"};
inline constexpr Rule kUtagReused{
    "utag-reused", "a DMA request's utag is in use by one whose completion is still to come"};
inline constexpr Rule kDmaSize{"bad-dma-size", "a DMA request's size is not from 1 to 512"};
inline constexpr Rule kBoundary{"crosses-4k", "a DMA request crosses a 4 KiB boundary"};
inline constexpr Rule kStrayBeat{
    "stray-dma-beat", "a later beat of a DMA write, with no unfinished write of its itag"};
inline constexpr Rule kAtomic{
    "bad-atomic",
    "a DMA atomic is not a known operation on 4 or 8 aligned bytes, with its operands in one "
    "32-byte block"};

}  // namespace rules

class Violations {
 public:
  /// Each rule is reported once in a job, as a broken design would break it again and again.
  void add(psl::Cycle now, const Rule& rule, const std::string& detail) {
    if (std::ranges::count(broken_, &rule) != 0) return;
    broken_.push_back(&rule);
    messages_.push_back(fmt::format("protocol violation at cycle {}: {} ({}) [{}]", now,
                                    rule.broken, detail, rule.name));
  }

  /// Puts the oldest new message into `out`, and returns its signal.
  unsigned send(psl::FromAfu& out) {
    if (sent_ == messages_.size()) return 0;
    out.warning = messages_[sent_++].c_str();
    return psl::FromAfu::kViolation;
  }

 private:
  std::vector<const Rule*> broken_;
  std::vector<std::string> messages_;
  std::size_t sent_ = 0;
};

}  // namespace caper::rtl::capi2

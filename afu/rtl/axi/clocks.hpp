#pragma once

#include <cmath>

#include "afu/rtl/instant.hpp"
#include "psl_model/interface/module.hpp"

namespace caper::rtl::axi {

/// The edges of a design's clocks, cycle by cycle of the card. They all rise together at first.
class Clocks {
 public:
  struct Edge {
    std::uint32_t part;  ///< As in an Instant.
    unsigned rising;     ///< A bit for each clock.
    unsigned levels;
    bool has_falling;
  };

  Clocks(const psl::AxiLayout& layout, const psl::AfuOptions& options) {
    for (const psl::Name& name : layout.clocks) {
      const double mhz = options.design != nullptr ? options.design->mhz_of(name, options.clock_mhz)
                                                   : options.clock_mhz;
      const std::int64_t half = std::llround(options.clock_mhz / mhz * kCycle / 2);
      if (half > longest_half_) slowest_ = 1U << clocks_.size();
      longest_half_ = std::max(longest_half_, half);
      are_the_cards_ = are_the_cards_ && half == kCycle / 2;
      clocks_.push_back({half, half});
    }
  }

  /// Whether each falls in the middle of a cycle and rises at its end.
  [[nodiscard]] bool are_the_cards() const { return are_the_cards_; }
  /// The cycles in which the slowest has at least that many rising edges.
  [[nodiscard]] psl::Cycle cycles_for(std::int64_t edges) const {
    return static_cast<psl::Cycle>((2 * edges * longest_half_ + kCycle - 1) / kCycle);
  }

  /// The next edge of this cycle. After the last it gives false, and goes on to the next cycle.
  bool next(Edge& edge) {
    std::int64_t time = kCycle + 1;
    for (const Clock& clock : clocks_) time = std::min(time, clock.next);
    if (time > kCycle || is_paused_) {
      for (Clock& clock : clocks_) clock.next -= is_paused_ ? 0 : kCycle;
      return false;
    }
    edge = {static_cast<std::uint32_t>(time / (kCycle / Instant::kWhole)), 0, 0, false};
    unsigned bit = 1;
    for (Clock& clock : clocks_) {
      if (clock.next <= time + kRounding) {
        clock.next = time + clock.half;
        clock.is_high = !clock.is_high;
        if (clock.is_high) edge.rising |= bit;
        edge.has_falling = edge.has_falling || !clock.is_high;
        levels_ = clock.is_high ? levels_ | bit : levels_ & ~bit;
      }
      bit <<= 1;
    }
    edge.levels = levels_;
    is_paused_ = wants_pause_ && (edge.rising & slowest_) != 0;
    return true;
  }

  /// They stop at the next rising edge of the slowest, which its multiples share.
  void pause() { wants_pause_ = true; }
  /// They go on as if they had all just risen, so what follows doesn't depend on what came before.
  void resume() {
    wants_pause_ = is_paused_ = false;
    for (Clock& clock : clocks_) clock = {clock.half, clock.half};
  }

 private:
  static constexpr std::int64_t kCycle = std::int64_t{1} << 32;
  /// Edges this near are one, or clocks in a whole ratio would drift apart.
  static constexpr std::int64_t kRounding = 1 << 14;

  struct Clock {
    std::int64_t half = 0;  ///< Of its period.
    std::int64_t next = 0;  ///< From the start of this cycle.
    bool is_high = true;
  };

  psl::FixedList<Clock, psl::kMaxClocks> clocks_;
  std::int64_t longest_half_ = 0;
  unsigned slowest_ = 0;
  unsigned levels_ = 0;
  bool are_the_cards_ = true;
  bool wants_pause_ = false;
  bool is_paused_ = false;
};

}  // namespace caper::rtl::axi

#pragma once

#include <cstdint>

#include "psl/parameters.hpp"
#include "psl/random.hpp"

namespace caper::psl {

/// A liberty that the PSL may take, and the n of the "one time in n" that chaos takes it.
struct Liberty {
  unsigned one_in;
};

namespace liberties {
inline constexpr Liberty kLongDelay{16};
inline constexpr Liberty kSwapHalves{2};
inline constexpr Liberty kOmitHalf{2};
inline constexpr Liberty kJunkBeat{2};
inline constexpr Liberty kRepeatBeat{4};
inline constexpr Liberty kInterleave{2};
inline constexpr Liberty kGap{4};
inline constexpr Liberty kEarlyFetch{2};
inline constexpr Liberty kSecondFetch{2};
inline constexpr Liberty kPaged{12};
inline constexpr Liberty kCalmSpell{4};
inline constexpr Liberty kEvict{8};
inline constexpr Liberty kLoseClaim{6};
inline constexpr Liberty kRefuseWhileLocked{8};
inline constexpr Liberty kWithholdCredit{4};
}  // namespace liberties

/// Every random choice of the model. Choices are drawn for commands and never for cycles or MMIO,
/// so that the host's pace doesn't change them. While chaos is off, no liberty is taken.
class Chaos {
 public:
  explicit Chaos(const Parameters& parameters)
      : on_(parameters.chaos),
        paged_per_million_(static_cast<std::uint64_t>(parameters.paged_percent * 10'000)),
        random_(parameters.seed) {}

  [[nodiscard]] bool on() const { return on_; }
  bool takes(Liberty liberty) { return on_ && random_.below(liberty.one_in) == 0; }
  Random& random() { return random_; }

  bool puts_off_translation() {
    if (paged_per_million_ != 0 && random_.below(1'000'000) < paged_per_million_) return true;
    if (!on_ || ++translations_ < calm_until_ || !takes(liberties::kPaged)) return false;
    // Without calm spells, flushing would keep an AFU from ever filling its queues.
    if (takes(liberties::kCalmSpell)) calm_until_ = translations_ + 256;
    return true;
  }

  /// Anything from no time to twice the usual, and now and then far more.
  Cycle vary(Cycle usual) {
    if (!on_) return usual;
    return random_.below(2 * usual + 1) + extra_delay();
  }

  Cycle extra_delay() {
    return on_ ? random_.below(takes(liberties::kLongDelay) ? kLongestDelay : 8) : 0;
  }

  static constexpr Cycle kLongestDelay = 1024;

 private:
  bool on_;
  std::uint64_t paged_per_million_;
  Random random_;
  std::uint64_t translations_ = 0;
  std::uint64_t calm_until_ = 0;
};

}  // namespace caper::psl

#pragma once

#include <cstdint>

#include "psl_model/common/ordering.hpp"
#include "psl_model/interface/random.hpp"

namespace caper::psl {

/// A liberty that the PSL may take, and the n of the "one time in n" that chaos takes it.
struct Liberty {
  ChaosKind kind;
  unsigned one_in;
};

namespace liberties {
inline constexpr Liberty kLongDelay{ChaosKind::Delays, 16};
inline constexpr Liberty kSwapHalves{ChaosKind::Transfers, 2};
inline constexpr Liberty kOmitHalf{ChaosKind::Transfers, 2};
inline constexpr Liberty kJunkBeat{ChaosKind::Transfers, 2};
inline constexpr Liberty kRepeatBeat{ChaosKind::Transfers, 4};
inline constexpr Liberty kInterleave{ChaosKind::Transfers, 2};
inline constexpr Liberty kGap{ChaosKind::Transfers, 4};
inline constexpr Liberty kEarlyFetch{ChaosKind::Transfers, 2};
inline constexpr Liberty kSecondFetch{ChaosKind::Transfers, 2};
inline constexpr Liberty kPaged{ChaosKind::Faults, 12};
inline constexpr Liberty kCalmSpell{ChaosKind::Faults, 4};
inline constexpr Liberty kLastingFault{ChaosKind::Faults, 4};
inline constexpr Liberty kOtherReading{ChaosKind::Faults, 2};
inline constexpr Liberty kEvict{ChaosKind::Evictions, 8};
inline constexpr Liberty kLoseClaim{ChaosKind::Claims, 6};
inline constexpr Liberty kRefuseWhileLocked{ChaosKind::Claims, 8};
inline constexpr Liberty kWithholdCredit{ChaosKind::Credits, 4};
inline constexpr Liberty kTakeCredit{ChaosKind::Credits, 4};
}  // namespace liberties

/// Every random choice of the model. Choices are drawn for commands and never for cycles or MMIO,
/// so that the host's pace doesn't change them. While chaos is off, no liberty is taken.
class Chaos {
 public:
  explicit Chaos(const Parameters& parameters)
      : kinds_(parameters.chaos),
        paged_per_million_(static_cast<std::uint64_t>(parameters.paged_percent * 10'000)),
        job_seeds_(parameters.seed),
        random_(parameters.seed) {}

  /// So that a job's choices don't depend on how long the one before it polled.
  void begin_job() {
    random_ = Random(job_seeds_.next());
    calm_until_ = 0;
    faulting_line_ = kNoLine;
    if (!does(ChaosKind::Faults)) return;
    using enum Readings::Scope;
    readings_ = {.scope = takes(liberties::kOtherReading) ? Wide : Smallest,
                 .flushes_every_mode = takes(liberties::kOtherReading),
                 .addressed_restart = takes(liberties::kOtherReading)};
  }

  [[nodiscard]] const Readings& readings() const { return readings_; }

  [[nodiscard]] bool does(ChaosKind kind) const { return kinds_.has(kind); }
  [[nodiscard]] bool on() const { return kinds_.any(); }
  bool takes(Liberty liberty) { return does(liberty.kind) && random_.below(liberty.one_in) == 0; }
  Random& random() { return random_; }

  bool puts_off_translation(Address line, Ordering ordering) {
    if (paged_per_million_ != 0 && random_.below(1'000'000) < paged_per_million_) return true;
    if (!does(ChaosKind::Faults)) return false;
    // Only a command that waits for the operating system is sure to get through in the end.
    const bool waits = mode_of(ordering).waits_for_os();
    if (line == faulting_line_) {
      if (!waits) return true;
      faulting_line_ = kNoLine;
    }
    if (++translations_ < calm_until_ || !takes(liberties::kPaged)) return false;
    if (!waits && takes(liberties::kLastingFault)) faulting_line_ = line;
    // Without calm spells, flushing would keep an AFU from ever filling its queues.
    if (takes(liberties::kCalmSpell)) calm_until_ = translations_ + 256;
    return true;
  }

  /// Anything from no time to twice the usual, and now and then far more.
  Cycle vary(Cycle usual) {
    if (!does(ChaosKind::Delays)) return usual;
    return random_.below(2 * usual + 1) + extra_delay();
  }

  Cycle extra_delay() {
    return does(ChaosKind::Delays) ? random_.below(takes(liberties::kLongDelay) ? kLongestDelay : 8)
                                   : 0;
  }

  static constexpr Cycle kLongestDelay = 1024;

 private:
  ChaosKinds kinds_;
  std::uint64_t paged_per_million_;
  Random job_seeds_;
  Random random_;
  std::uint64_t translations_ = 0;
  std::uint64_t calm_until_ = 0;
  Address faulting_line_ = kNoLine;
  Readings readings_;
};

}  // namespace caper::psl

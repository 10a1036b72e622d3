#pragma once

#include <cstdint>

#include "psl_model/common/ordering.hpp"
#include "psl_model/interface/random.hpp"

namespace caper::psl {

/// A perturbation that is legal for a PSL, and the n of the "one time in n" that chaos applies it.
struct Perturbation {
  ChaosKind kind;
  unsigned one_in;
};

namespace perturbations {
inline constexpr Perturbation kLongDelay{ChaosKind::Delays, 16};
inline constexpr Perturbation kSwapHalves{ChaosKind::Transfers, 2};
inline constexpr Perturbation kOmitHalf{ChaosKind::Transfers, 2};
inline constexpr Perturbation kJunkBeat{ChaosKind::Transfers, 2};
inline constexpr Perturbation kRepeatBeat{ChaosKind::Transfers, 4};
inline constexpr Perturbation kInterleave{ChaosKind::Transfers, 2};
inline constexpr Perturbation kGap{ChaosKind::Transfers, 4};
inline constexpr Perturbation kEarlyFetch{ChaosKind::Transfers, 2};
inline constexpr Perturbation kSecondFetch{ChaosKind::Transfers, 2};
inline constexpr Perturbation kPaged{ChaosKind::Faults, 12};
inline constexpr Perturbation kFaultFreePeriod{ChaosKind::Faults, 4};
inline constexpr Perturbation kLastingFault{ChaosKind::Faults, 4};
inline constexpr Perturbation kOtherInterpretation{ChaosKind::Faults, 2};
inline constexpr Perturbation kEvict{ChaosKind::Evictions, 8};
inline constexpr Perturbation kLoseAtomicOp{ChaosKind::Atomics, 6};
inline constexpr Perturbation kRefuseWhileLocked{ChaosKind::Atomics, 8};
inline constexpr Perturbation kWithholdCredit{ChaosKind::Credits, 4};
inline constexpr Perturbation kTakeCredit{ChaosKind::Credits, 4};
}  // namespace perturbations

/// Every random choice of the model. Choices are drawn for commands and never for cycles or MMIO,
/// so that the host's pace doesn't change them. While chaos is off, no perturbation is applied.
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
    fault_free_until_ = 0;
    faulting_line_ = kNoLine;
    if (!does(ChaosKind::Faults)) return;
    using enum Interpretation::Scope;
    interpretation_ = {.scope = takes(perturbations::kOtherInterpretation) ? Wide : Smallest,
                       .flushes_every_mode = takes(perturbations::kOtherInterpretation),
                       .addressed_restart = takes(perturbations::kOtherInterpretation)};
  }

  [[nodiscard]] const Interpretation& interpretation() const { return interpretation_; }

  // The code is laid out for a run without chaos.
  [[nodiscard]] bool does(ChaosKind kind) const {
    return __builtin_expect(kinds_.has(kind), 0) != 0;
  }
  [[nodiscard]] bool on() const { return __builtin_expect(kinds_.any(), 0) != 0; }
  bool takes(Perturbation perturbation) {
    return does(perturbation.kind) && random_.below(perturbation.one_in) == 0;
  }
  Random& random() { return random_; }

  bool puts_off_translation(Address line, Ordering ordering) {
    if (paged_per_million_ != 0) [[unlikely]] {
      if (random_.below(1'000'000) < paged_per_million_) return true;
    }
    if (!does(ChaosKind::Faults)) return false;
    // Only a command that waits for the operating system is sure to get through in the end.
    const bool waits = mode_of(ordering).waits_for_os();
    if (line == faulting_line_) {
      if (!waits) return true;
      faulting_line_ = kNoLine;
    }
    if (++translations_ < fault_free_until_ || !takes(perturbations::kPaged)) return false;
    if (!waits && takes(perturbations::kLastingFault)) faulting_line_ = line;
    // Without calm spells, flushing would keep an AFU from ever filling its queues.
    if (takes(perturbations::kFaultFreePeriod)) fault_free_until_ = translations_ + 256;
    return true;
  }

  /// Anything from no time to twice the usual, and now and then far more.
  Cycle vary(Cycle usual) {
    if (!does(ChaosKind::Delays)) return usual;
    return random_.below(2 * usual + 1) + extra_delay();
  }

  Cycle extra_delay() {
    return does(ChaosKind::Delays)
               ? random_.below(takes(perturbations::kLongDelay) ? kLongestDelay : 8)
               : 0;
  }

  static constexpr Cycle kLongestDelay = 1024;

 private:
  ChaosKinds kinds_;
  std::uint64_t paged_per_million_;
  Random job_seeds_;
  Random random_;
  std::uint64_t translations_ = 0;
  std::uint64_t fault_free_until_ = 0;
  Address faulting_line_ = kNoLine;
  Interpretation interpretation_;
};

}  // namespace caper::psl

#include "afu/rtl/skipping/skipper.hpp"

namespace caper::rtl {
namespace {

using psl::Cycle;

// What it takes to compare the state, and to run a cycle symbolically.
constexpr std::int64_t kCompareCost = 3;
constexpr std::int64_t kSymbolicCost = 8;
// A design that never waits loses about one cycle's time in this many.
constexpr Cycle kCyclesForCredit = 256;
// So that one costly attempt doesn't put off the next for long.
constexpr std::int64_t kMostDebt = 64;

constexpr Cycle kLongestDelay = 64;
constexpr unsigned kSuccessesBeforeTrial = 32;
constexpr unsigned kFailuresBeforeSearch = 4;
// Of arbiters that rotate, and of clock dividers.
constexpr std::array<Cycle, 13> kPeriods{2, 4, 1, 8, 3, 16, 6, 10, 32, 12, 7, 64, 9};

}  // namespace

unsigned Skipper::run(WaitingDesign& design, const Cycle& now, Cycle end, psl::FromAfu& out) {
  if (due_ != 0) begin(now);
  while (now < end) {
    WaitingDesign::Step step{0, until_};
    if (!is_proven_ || !try_jump(design, now, std::min(end, until_), out)) step = design.step(out);
    until_ = std::min(until_, step.idle_until);
    if (step.signals != 0 || now >= until_ || (!is_proven_ && !watch(now))) {
      stop(now, out);
      return step.signals;
    }
  }
  out.skippable = is_proven_ ? until_ - now : 0;
  return 0;
}

void Skipper::begin(Cycle now) {
  period_ = usual_period_;
  if (failures_ >= kFailuresBeforeSearch && failures_ % 2 == 0)
    period_ = kPeriods[(failures_ - kFailuresBeforeSearch) / 2 % kPeriods.size()];
  // A longer one may have been found first, or the design may no longer need it.
  if (failures_ == 0 && successes_ % kSuccessesBeforeTrial == 1) period_ = 1;
  due_ = 0;
  is_proven_ = false;
  period_start_ = now;
  until_ = psl::kNever;
  cost_ = kCompareCost;
  gain_ = 0;
  state_->begin_period();
}

bool Skipper::watch(Cycle now) {
  cost_ += state_->is_symbolic ? kSymbolicCost : 0;
  if (now != period_start_ + period_) return true;
  period_start_ = now;
  const SteadyState::Verdict verdict = state_->end_period();
  is_proven_ = verdict == SteadyState::Verdict::Steady;
  if (is_proven_ && state_->periods() < (until_ - now) / period_)
    until_ = now + state_->periods() * period_;
  return verdict != SteadyState::Verdict::Changes;
}

bool Skipper::try_jump(WaitingDesign& design, Cycle now, Cycle end, psl::FromAfu& out) {
  if (period_ != 1 && (now - period_start_) % period_ != 0) return false;
  const Cycle periods = (end - now) / period_;
  const unsigned depth = state_->depth();
  if (periods <= depth) return false;
  const Cycle cycles = (periods - depth) * period_;
  state_->advance(periods - depth);
  design.jump(cycles);
  out.skipped += cycles;
  gain_ += static_cast<std::int64_t>(std::min<Cycle>(cycles, 2 * kMostCredit));
  return true;
}

void Skipper::stop(Cycle now, psl::FromAfu& out) {
  state_->stop();
  out.skippable = 0;
  const bool has_paid = gain_ >= 2 * cost_;
  Cycle& delay = delays_[cause_];
  if (has_paid) {
    successes_ = period_ == usual_period_ ? successes_ + 1 : 1;
    usual_period_ = period_;
    failures_ = 0;
    if (successes_ % kSuccessesBeforeTrial == 0 && delay > 1) --delay;
  } else {
    ++failures_;
    successes_ += successes_ % kSuccessesBeforeTrial == 1;
    if (cause_ != kRetry && delay < kLongestDelay) ++delay;
  }
  Cycle& retry = delays_[kRetry];
  retry = has_paid || cause_ != kRetry ? 1 : std::min(retry + retry / 2 + 1, kLongestDelay);

  const Cycle earned = (now - credited_until_) / kCyclesForCredit;
  credited_until_ += earned * kCyclesForCredit;
  credit_ = std::clamp(credit_ + static_cast<std::int64_t>(earned) + gain_ / 2 - cost_, -kMostDebt,
                       kMostCredit);
  not_before_ = now + static_cast<Cycle>(std::max<std::int64_t>(-credit_, 0)) * kCyclesForCredit;
  postpone(now, kRetry);
}

}  // namespace caper::rtl

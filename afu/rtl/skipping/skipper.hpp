#pragma once

#include <algorithm>
#include <array>

#include "afu/rtl/skipping/steady_state.hpp"
#include "psl_model/interface/port.hpp"

namespace caper::rtl {

/// A design with its adapter, while nothing comes in from the PSL.
class WaitingDesign {
 public:
  struct Step {
    unsigned signals;
    /// If the design went on as in this cycle, the first one in which the adapter or a waveform
    /// would have more to do than to count.
    psl::Cycle idle_until;
  };

  /// Runs one cycle.
  virtual Step step(psl::FromAfu& out) = 0;
  /// Lets those cycles pass without running them.
  virtual void jump(psl::Cycle cycles) = 0;

 protected:
  ~WaitingDesign() = default;
};

/// Skips the cycles in which a design is in a SteadyState. It learns when to look for one, and
/// spends little more on looking than it gains. No result depends on those choices.
class Skipper {
 public:
  /// With null, it never skips.
  explicit Skipper(SteadyState* state)
      : not_before_(state != nullptr ? 1 : psl::kNever), due_(not_before_), state_(state) {}

  [[nodiscard]] bool is_due(psl::Cycle now) const { return now >= due_; }
  /// Before a cycle with an input.
  void note_input(psl::Cycle now, psl::FromAfu& out) {
    if (due_ == 0) [[unlikely]] {
      stop(now, out);
    }
    postpone(now, kInput);
  }
  /// After a cycle with a signal.
  void note_output(psl::Cycle now) { postpone(now, kOutput); }

  /// Runs or skips cycles up to a signal, which it returns, or up to `end`, or until it is no
  /// longer due. `now` is the design's own count of cycles.
  unsigned run(WaitingDesign& design, const psl::Cycle& now, psl::Cycle end, psl::FromAfu& out);

 private:
  enum Cause : std::uint8_t { kInput, kOutput, kRetry };
  static constexpr std::int64_t kMostCredit = 1024;

  void postpone(psl::Cycle now, Cause cause) {
    cause_ = cause;
    due_ = std::max(now + delays_[cause], not_before_);
  }
  void begin(psl::Cycle now);
  /// False once it is clear that the state is not steady.
  bool watch(psl::Cycle now);
  bool try_jump(WaitingDesign& design, psl::Cycle now, psl::Cycle end, psl::FromAfu& out);
  void stop(psl::Cycle now, psl::FromAfu& out);

  psl::Cycle not_before_;
  psl::Cycle due_;  ///< 0 while it watches or skips.
  /// How long the design takes to settle after each cause.
  std::array<psl::Cycle, 3> delays_{2, 2, 1};
  Cause cause_ = kRetry;

  SteadyState* state_;
  bool is_proven_ = false;
  psl::Cycle period_ = 1;
  psl::Cycle period_start_ = 0;
  psl::Cycle until_ = 0;

  // In cycles' worth of time.
  std::int64_t cost_ = 0;
  std::int64_t gain_ = 0;
  std::int64_t credit_ = kMostCredit;
  psl::Cycle credited_until_ = 0;

  psl::Cycle usual_period_ = 1;
  unsigned failures_ = 0;   ///< In a row.
  unsigned successes_ = 0;  ///< With the usual period.
};

}  // namespace caper::rtl

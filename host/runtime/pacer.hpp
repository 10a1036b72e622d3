#pragma once

#include <algorithm>
#include <chrono>

#include "psl_model/interface/protocol.hpp"

namespace caper::runtime {

/// Holds RTL that skips cycles to a clock rate, while it has nothing in flight. Otherwise a design
/// that gives the program some time to act would see that time end at once.
class Pacer {
 public:
  using Clock = std::chrono::steady_clock;

  /// The wait is over, or time has passed that must not count.
  void reset() { is_pacing_ = false; }

  /// How many cycles may run now.
  psl::Cycle allow(psl::Cycle cycle, Clock::time_point now, double mhz) {
    if (!is_pacing_) {
      is_pacing_ = true;
      since_ = last_ = now;
      last_cycle_ = cycle;
      credit_ = 0;
    }
    credit_ += Microseconds(now - last_).count() * mhz - static_cast<double>(cycle - last_cycle_);
    credit_ = std::clamp(credit_, 0.0, 2 * Microseconds(kLongestSleep).count() * mhz);
    last_ = now;
    last_cycle_ = cycle;
    return static_cast<psl::Cycle>(credit_);
  }

  /// The sleep before so many cycles may run, or 0 if that is too short for one. It is a share of
  /// the wait so far, so that a short wait isn't made much longer.
  [[nodiscard]] Clock::duration sleep_for(psl::Cycle cycles, double mhz) const {
    const Microseconds wanted = std::min<Microseconds>(
        {Microseconds(static_cast<double>(cycles) / mhz), (last_ - since_) / 4, kLongestSleep});
    return wanted < kShortestSleep ? Clock::duration() : std::chrono::ceil<Clock::duration>(wanted);
  }

 private:
  using Microseconds = std::chrono::duration<double, std::micro>;
  static constexpr std::chrono::microseconds kShortestSleep{50};
  static constexpr std::chrono::milliseconds kLongestSleep{10};

  bool is_pacing_ = false;
  Clock::time_point since_;
  Clock::time_point last_;
  psl::Cycle last_cycle_ = 0;
  double credit_ = 0;
};

}  // namespace caper::runtime

#pragma once

#include <algorithm>
#include <chrono>

#include "host/base/threads.hpp"

namespace caper::remote {

/// Waits for another process by spinning, for as long as that pays. On a busy machine, or where a
/// hypervisor runs two cores in turn, a spin only keeps the other side from answering; so each one
/// that is in vain doubles the number of waits that do without.
class Spinner {
 public:
  explicit Spinner(std::chrono::microseconds spell) : duration_(spell) {}

  /// False if the caller has to sleep. It never yields: that would hand a whole time slice to any
  /// thread that polls.
  template <typename Condition>
  bool await(Condition is_done) {
    constexpr unsigned kLongestPause = 256;
    if (skips_ != 0) {
      --skips_;
      return is_done();
    }
    // Reading the clock delays the next look, and slows a thread that shares this physical core.
    constexpr unsigned kLooksPerClock = 32;
    unsigned looks = 0;
    for (const auto start = std::chrono::steady_clock::now(); !is_done(); relax()) {
      if (++looks % kLooksPerClock == 0 && std::chrono::steady_clock::now() - start > duration_) {
        skips_ = pause_ = std::min(2 * pause_ + 1, kLongestPause);
        return false;
      }
    }
    pause_ /= 2;
    return true;
  }

 private:
  std::chrono::microseconds duration_;
  unsigned skips_ = 0;
  unsigned pause_ = 0;
};

}  // namespace caper::remote

#pragma once

#include <sys/types.h>

#include <chrono>

namespace caper::runtime {

/// Tells a program that is asleep from one that may be watching memory for its AFU's result.
class HostActivity {
 public:
  using Clock = std::chrono::steady_clock;

  /// `process` is 0 for this one, without its cards' threads.
  explicit HostActivity(pid_t process = 0) : process_(process) {}

  /// Whether it has just run, or is between two of its regular wake-ups.
  bool is_active(Clock::time_point now);
  /// For is_active(), and for tests.
  void note_run(Clock::time_point now);
  [[nodiscard]] Clock::time_point active_until() const { return active_until_; }

 private:
  bool has_run();

  pid_t process_;
  std::chrono::nanoseconds most_time_used_{};
  Clock::time_point last_look_;
  Clock::time_point last_run_;
  Clock::time_point active_until_;
  Clock::duration period_{};
  unsigned regular_wake_ups_ = 0;
};

}  // namespace caper::runtime

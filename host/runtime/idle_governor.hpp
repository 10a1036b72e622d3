#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <vector>

#include "host/instrument/run_block.hpp"

namespace caper::runtime {

/// Decides when an AFU is only waiting, and how long its card may then sleep between bursts.
/// It skips no cycle, so a wrong guess costs time and never changes a result.
class IdleGovernor {
 public:
  using Clock = std::chrono::steady_clock;

  /// The cycles between two calls of assess().
  static constexpr psl::Cycle kSliceCycles = 256;
  /// An AFU that re-reads more seldom than this is taken to be computing in between.
  static constexpr psl::Cycle kLongestPollGap = 4096;

  struct Sample {
    psl::Cycle now = 0;
    std::uint64_t progress = 0;
    std::uint64_t rereads = 0;
    bool in_flight = false;
    std::span<const std::byte> state;
  };

  /// Working, Silent, Counting, Polling or Idle.
  instrument::Activity assess(const Sample& sample);
  /// Whether it has come back to an earlier state, and so is sure to be getting nothing done.
  /// Otherwise one that is Counting or Polling may be at work.
  [[nodiscard]] bool repeats() const { return repeats_; }

  /// The sleep after a burst in which the AFU only waited.
  Clock::duration sleep_after_slice(Clock::time_point now, instrument::Activity activity);
  void woke(Clock::time_point now) { awake_since_ = now; }
  /// In place of that sleep, so that the next is a short one.
  void stay_awake() { resting_ = false; }

 private:
  void look_at_state(const Sample& sample);
  void begin_period(psl::Cycle now);
  void forget_state(psl::Cycle now);

  std::uint64_t progress_ = 0;
  std::uint64_t rereads_ = 0;
  std::uint64_t rereads_before_period_ = 0;
  psl::Cycle period_start_ = 0;
  psl::Cycle last_reread_ = 0;

  std::vector<std::byte> snapshot_;
  std::uint64_t rereads_at_snapshot_ = 0;
  psl::Cycle last_look_ = 0;
  std::uint64_t looks_ = 0;
  bool repeats_ = false;
  bool only_counts_ = false;
  bool polling_ = false;

  bool resting_ = false;
  Clock::time_point resting_since_;
  Clock::time_point awake_since_;
};

}  // namespace caper::runtime

#pragma once

#include <algorithm>
#include <utility>

#include "psl_model/interface/observer.hpp"
#include "psl_model/interface/statistics.hpp"

namespace caper::psl {

/// Counts each burst of work, from the host action that starts it to its last response.
class Bursts {
 public:
  /// The observer may be null.
  Bursts(Observer* observer, Statistics& statistics)
      : observer_(observer), statistics_(statistics), open_(statistics.open_burst) {}

  /// The action reaches the AFU at `arrival`, having taken `latency` cycles that are not simulated.
  void begin(Cycle arrival, Cycle latency) {
    end();
    ++number_;
    counted_until_ = arrival;
    latency_ = latency;
  }

  void end() {
    if (open_.commands != 0 && observer_ != nullptr) observer_->on_burst(open_);
    open_ = {};
    counted_until_ = kNever;
  }

  [[nodiscard]] std::uint64_t number() const { return number_; }

  void note_commands(std::uint64_t count) {
    if (counted_until_ == kNever) return;
    statistics_.burst_count += open_.commands == 0;
    open_.commands += count;
  }

  void note_responses(Cycle now, std::uint64_t count) {
    if (open_.commands == 0) return;
    open_.responses += count;
    const Cycle until = std::max(now, counted_until_);
    const Cycle cycles = until - std::exchange(counted_until_, until) + std::exchange(latency_, 0);
    open_.cycles += cycles;
    statistics_.cycles += cycles;
  }

  void note_read(std::size_t bytes) {
    open_.bytes_read += bytes;
    statistics_.bytes_read += bytes;
  }

  void note_write(std::size_t bytes) {
    open_.bytes_written += bytes;
    statistics_.bytes_written += bytes;
  }

  /// The burst's counts depend on the host's pace.
  void note_race() {
    if (open_.commands != 0 && !std::exchange(open_.host_dependent, true)) {
      ++statistics_.host_dependent_bursts;
    }
  }

 private:
  Observer* observer_;
  Statistics& statistics_;
  Burst& open_;
  std::uint64_t number_ = 0;
  Cycle counted_until_ = kNever;
  Cycle latency_ = 0;
};

}  // namespace caper::psl

#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace caper::tool::inline system {

/// Wall-clock time, less that for which this process was suspended, as by Ctrl-Z.
class RunningTime {
 public:
  using Seconds = std::chrono::duration<double>;
  static constexpr std::chrono::milliseconds kSampleInterval{100};

  /// Call it once in each kSampleInterval. A much longer gap is taken for a suspension.
  Seconds sample() {
    const auto now = std::chrono::steady_clock::now();
    const Seconds gap = now - std::exchange(last_sample_, now);
    return time_ += std::min<Seconds>(gap, 2 * kSampleInterval);
  }

 private:
  std::chrono::steady_clock::time_point last_sample_ = std::chrono::steady_clock::now();
  Seconds time_{};
};

}  // namespace caper::tool::inline system

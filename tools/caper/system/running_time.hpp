#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace caper::tool {

/// Wall-clock time, less that for which this process was suspended, as by Ctrl-Z.
class RunningTime {
 public:
  using Seconds = std::chrono::duration<double>;
  static constexpr std::chrono::milliseconds kLookInterval{100};

  /// Ask once in each kLookInterval. A much longer gap is taken for a suspension.
  Seconds look() {
    const auto now = std::chrono::steady_clock::now();
    const Seconds gap = now - std::exchange(last_look_, now);
    return time_ += std::min<Seconds>(gap, 2 * kLookInterval);
  }

 private:
  std::chrono::steady_clock::time_point last_look_ = std::chrono::steady_clock::now();
  Seconds time_{};
};

}  // namespace caper::tool

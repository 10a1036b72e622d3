#pragma once

#include <chrono>

namespace caper::bench {

/// Wall-clock.
template <typename Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace caper::bench

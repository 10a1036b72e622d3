#pragma once

#include <chrono>
#include <thread>

namespace caper::test {

/// Whether `condition` comes true. The deadline only keeps a failure from hanging.
template <typename Condition>
bool eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(120);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  return true;
}

}  // namespace caper::test

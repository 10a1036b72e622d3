#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "host/memory/batched_memory.hpp"

namespace caper::memory {

/// Performs one batch at a time on another core, while its owner's thread runs on. It spins between
/// batches that follow closely, and otherwise sleeps.
class BatchThread {
 public:
  explicit BatchThread(std::function<void(std::span<Access>)> perform)
      : perform_(std::move(perform)) {}
  BatchThread(const BatchThread&) = delete;
  BatchThread& operator=(const BatchThread&) = delete;
  ~BatchThread();

  /// Whether a batch would start at once. If not, it may be woken for a later one.
  bool is_ready();
  void start(std::span<Access> batch);
  [[nodiscard]] bool is_done() const { return state_ != Posted && state_ != Working; }
  /// If the thread has not begun the batch, the caller performs it.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;
  // NOLINTNEXTLINE(performance-enum-size): it is a futex.
  enum State : std::uint32_t { Asleep, Spinning, Posted, Working, Stopping };

  bool change(State from, State to);
  void wake();
  void run();

  std::function<void(std::span<Access>)> perform_;
  Clock::time_point next_wake_;
  bool is_paused_ = false;
  std::thread thread_;
  alignas(64) std::atomic<std::uint32_t> state_{Asleep};
  std::atomic<bool> owner_asleep_{false};
  std::span<Access> batch_;
};

}  // namespace caper::memory

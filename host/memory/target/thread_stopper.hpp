#pragma once

#include <map>

#include "host/memory/target/target_process.hpp"

namespace caper::memory {

/// While it lives, no thread of the target runs. If this process dies meanwhile, the kernel lets
/// them go. Make it and destroy it on one thread.
class ThreadStopper {
 public:
  explicit ThreadStopper(const TargetProcess& process);
  ThreadStopper(const ThreadStopper&) = delete;
  ThreadStopper& operator=(const ThreadStopper&) = delete;
  ~ThreadStopper();

  /// Empty if all are stopped.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  /// Returns how many there were.
  std::size_t interrupt_new_threads();
  void await_stops(std::size_t count);

  const TargetProcess& process_;
  /// By thread: the signal that it was about to take, or 0.
  std::map<pid_t, int> threads_;
  std::string failure_;
};

}  // namespace caper::memory

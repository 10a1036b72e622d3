#include "host/runtime/shared_bus.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

namespace caper::runtime {
namespace {

long membarrier(int command) { return ::syscall(SYS_membarrier, command, 0, 0); }

bool has_barriers() {
  const long commands = membarrier(MEMBARRIER_CMD_QUERY);
  return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

}  // namespace

void SharedBus::join() {
  const std::lock_guard turn(turn_);
  if (!is_biased_.exchange(++members_ == 1 && has_barriers())) return;
  // After this, the other card either has seen the change, or is seen to hold the bus.
  membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
  while (is_held_by_bias_) std::this_thread::yield();
}

void SharedBus::leave() {
  const std::lock_guard turn(turn_);
  is_biased_ = --members_ == 1 && has_barriers();
}

void SharedBus::lock() {
  if (is_biased_.load(std::memory_order_relaxed)) [[likely]] {
    is_held_by_bias_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (is_biased_.load(std::memory_order_acquire)) [[likely]] {
      return;
    }
    is_held_by_bias_.store(false, std::memory_order_release);
  }
  turn_.lock();
  is_held_in_turn_ = true;
}

void SharedBus::unlock() {
  if (!is_held_in_turn_) [[likely]] {
    return is_held_by_bias_.store(false, std::memory_order_release);
  }
  is_held_in_turn_ = false;
  turn_.unlock();
}

}  // namespace caper::runtime

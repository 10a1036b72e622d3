#pragma once

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <thread>

#include "host/base/tsan.hpp"

namespace caper::inline base {

/// A lock that a signal handler can take while its own thread holds it, as programs free their AFU
/// in handlers. std::recursive_mutex can't: it locks and notes its owner in two steps.
class ReentrantLock {
 public:
  void lock() {
    const pthread_t self = pthread_self();
    if (owner_.load(std::memory_order_relaxed) == self) {
      ++depth_;
      return;
    }
    constexpr int kYields = 100;
    for (int tries = 0;; ++tries) {
      pthread_t nobody{};
      if (owner_.compare_exchange_strong(nobody, self, std::memory_order_acquire)) break;
      if (tries < kYields) {
        std::this_thread::yield();
      } else {
        const timespec pause{.tv_sec = 0, .tv_nsec = 100'000};
        ::syscall(SYS_nanosleep, &pause, nullptr);  // Not a cancellation point.
      }
    }
    tsan::acquire(this);
  }

  void unlock() {
    if (depth_.load(std::memory_order_relaxed) != 0) {
      --depth_;
      return;
    }
    tsan::release(this);
    owner_.store({}, std::memory_order_release);
  }

 private:
  std::atomic<pthread_t> owner_{};
  std::atomic<unsigned> depth_{0};
};

}  // namespace caper::inline base

// std::atomic::wait has no time-out, and isn't safe in a signal handler.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <ctime>

namespace caper::inline base {

enum class Sharing : std::uint8_t { Processes = 0, Threads = FUTEX_PRIVATE_FLAG };

/// Sleeps while `word` holds `value`, for `limit` at most. It may return early.
inline void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t value,
                       std::chrono::nanoseconds limit, Sharing sharing = Sharing::Threads) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(limit);
  const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (limit - seconds).count()};
  ::syscall(SYS_futex, &word, FUTEX_WAIT | static_cast<int>(sharing), value, &timeout, nullptr, 0);
}

inline void futex_wake(std::atomic<std::uint32_t>& word, Sharing sharing = Sharing::Threads) {
  ::syscall(SYS_futex, &word, FUTEX_WAKE | static_cast<int>(sharing), INT_MAX, nullptr, nullptr, 0);
}

}  // namespace caper::inline base

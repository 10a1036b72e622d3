#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>

#include "runtime/unique_fd.hpp"

namespace caper::runtime {

struct Event {
  enum class Kind : std::uint8_t { Interrupt, Fault, AfuError };
  Kind kind = Kind::Interrupt;
  bool store = false;
  std::uint64_t value = 0;  ///< The number, the address or the code.
};

/// A context's pending events, kept as Linux keeps them: each interrupt once, one fault and one
/// error, taken in that order. Thread-safe.
class Events {
 public:
  Events();

  /// A new descriptor, the caller's, that polls readable while take() would not block.
  [[nodiscard]] int duplicate_descriptor() const;
  [[nodiscard]] bool is_descriptor(int fd) const;

  void post(const Event& event);
  /// No event will follow those already pending.
  void close();

  [[nodiscard]] bool pending() const { return pending_.load(); }
  [[nodiscard]] bool closed() const { return closed_.load(); }
  [[nodiscard]] bool has_waiter() const { return waiters_.load() != 0; }

  /// Blocks as read() does. Throws Error: EAGAIN, EINTR, or EIO once closed and empty.
  Event take();

 private:
  [[nodiscard]] bool any() const { return !interrupts_.empty() || fault_ || error_; }
  std::optional<Event> pop();
  void arm();

  // The pipe holds one byte while there is something to tell. Waiting for it with read() gives
  // O_NONBLOCK and SA_RESTART their usual meanings.
  UniqueFd read_end_;
  UniqueFd write_end_;
  std::atomic<unsigned> waiters_{0};
  std::atomic<bool> pending_{false};
  std::atomic<bool> closed_{false};
  std::mutex mutex_;
  bool armed_ = false;
  std::set<std::uint64_t> interrupts_;
  std::optional<Event> fault_;
  std::optional<Event> error_;
};

}  // namespace caper::runtime

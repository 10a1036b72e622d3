#pragma once

#include <atomic>
#include <memory>

#include "runtime/card.hpp"
#include "runtime/events.hpp"
#include "runtime/reentrant_lock.hpp"

namespace caper::runtime {

/// A program's hold on a dedicated-mode AFU, from open to close. Thread-safe; calls throw Error.
class Context {
 public:
  explicit Context(Card& card);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { close(); }

  Card& card() { return card_; }

  /// Resets and starts the AFU, and returns once it runs. EIO the second time.
  void attach(std::uint64_t wed, unsigned interrupts);
  /// Throws EIO unless attached, and in this process.
  void require_attached() const;

  std::uint64_t access(const psl::MmioAccess& access);
  Events& events() { return *events_; }

  /// Detaches. Calls blocked in other threads fail with EIO.
  void close() noexcept;

 private:
  enum class State : std::uint8_t { Open, Attached, Closed };

  Card& card_;
  std::shared_ptr<Events> events_ = std::make_shared<Events>();
  ReentrantLock transition_;
  std::atomic<State> state_{State::Open};
};

}  // namespace caper::runtime

#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <optional>

#include "host/runtime/call_stack.hpp"
#include "host/runtime/card_config.hpp"

namespace caper::runtime {

/// Names the AFU, with its source line, if it crashes, calls exit(), or stays in one cycle. It
/// lives on the stack of the card's thread.
class Watchdog {
 public:
  /// Before a card's thread starts: that thread must not wait for the dynamic loader.
  static void install();

  explicit Watchdog(const CardConfig& card);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// Called a few times a second, this spares a healthy card the timer's signal.
  static void feed();
  /// For a thread that takes turns at two AFUs.
  static void watch(const CardConfig& card);

 private:
  static void on_crash(const siginfo_t& info, bool is_fatal);
  static void on_tick(int number);
  static void on_exit();
  [[nodiscard]] const CardConfig& card() const { return *card_.load(std::memory_order_relaxed); }
  void report_crash(const siginfo_t& info, const CallStack& stack) const;
  void notify(const ShortText& text) const;
  void fail(const ShortText& text) const;

  std::atomic<const CardConfig*> card_;
  std::uintptr_t stack_end_ = 0;
  stack_t outer_signal_stack_{};
  std::optional<timer_t> timer_;
  std::uint64_t cycle_at_tick_ = 0;
  unsigned ticks_in_cycle_ = 0;
  /// For after a stack overflow. The program's handlers run on it too. ASan needs it aligned.
  alignas(64) std::array<std::byte, 256 << 10> signal_stack_;
};

}  // namespace caper::runtime

#pragma once

#include <atomic>
#include <vector>

#include "host/runtime/local_card.hpp"

namespace caper::exact {

/// The process's cards, which run only when they are told to. For the thread whose turn it is.
class LockstepCards {
 public:
  using Time = instrument::Time;

  struct Member {
    runtime::LocalCard* card;
    Time next_event = 0;
  };

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  void add(runtime::LocalCard& card);
  void remove(const runtime::Card& card);
  /// The program has done something to one of them.
  void note_action();

  /// Whether any may do something by itself. For any thread.
  [[nodiscard]] bool are_active() const { return are_active_.load(std::memory_order_relaxed); }
  /// Whether any will soon. RTL that only counts its idle cycles is active, but not busy.
  [[nodiscard]] bool are_busy() const { return are_active() && next_event_ < reached_ + kSoon; }
  [[nodiscard]] Time next_event() const { return next_event_; }
  [[nodiscard]] Time reached() const { return reached_; }
  [[nodiscard]] Time last_action() const;
  /// How far one agent may run ahead of another: a read's latency.
  [[nodiscard]] Time quantum() const { return quantum_; }
  /// If `watches`, they stop soon after one has written a line that the host holds.
  void run_until(Time time, bool watches = false);
  void note_write_to_held_line();

 private:
  static constexpr Time kSoon = 1e7;

  std::vector<Member> members_;
  std::atomic<bool> are_active_{false};
  Time next_event_ = 0;
  Time reached_ = 0;
  Time quantum_ = 1000;
  bool watches_ = false;
  bool has_stopped_ = false;
};

}  // namespace caper::exact

#pragma once

#include <deque>

#include "afu/kit/timers.hpp"

namespace caper::afu::detail {

/// Owns an AFU's operations, and resumes the tasks that wait for them.
class Scheduler {
 public:
  /// A new operation, which lives until it is both done and dropped.
  Operation& make(const OperationState& beginning);
  void finish(Operation& operation);
  void abandon(Operation& operation);

  Timers timers;

  /// In its own context, which may be another than the caller's.
  static void wake(Frame& frame);
  /// The arbiter's due cycle for this engine. It is set to 0 when a task becomes ready.
  void use_due_cycle(psl::Cycle& due) { due_ = &due; }
  void mark_due() { *due_ = 0; }
  [[nodiscard]] bool has_ready() const { return !ready_.is_unlinked(); }
  void resume_one();
  /// Whether it lies in the part of the stack that unwinds at the running task's next await.
  [[nodiscard]] bool is_transient(const void* object) const {
    const auto address = reinterpret_cast<std::uintptr_t>(object);
    return address < stack_of_tasks_ &&
           address > reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  }

  /// Whether a cancelled access has still to end; notified when none has.
  [[nodiscard]] bool has_cancelled_accesses() const { return cancelled_accesses_ != 0; }
  Signal& cancelled_accesses_ended() { return cancelled_accesses_ended_; }

  /// Once every task and Pending is gone.
  void clear();

 private:
  std::deque<Operation> operations_;
  std::vector<Operation*> free_;
  ListNode ready_;
  std::uintptr_t stack_of_tasks_ = 0;  ///< Where that part begins, while a task is resumed.
  psl::Cycle unused_due_ = 0;
  psl::Cycle* due_ = &unused_due_;
  unsigned cancelled_accesses_ = 0;
  Signal cancelled_accesses_ended_;
};

}  // namespace caper::afu::detail

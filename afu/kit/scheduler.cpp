#include "afu/kit/scheduler.hpp"

#include "afu/kit/engine.hpp"

namespace caper::afu::detail {
namespace {

[[gnu::cold]] void stop_for_dangling(const Frame& frame) {
  Engine::current().stop(kExceptionError, 0,
                         "the task at " + std::string(frame.file) + ":" +
                             std::to_string(frame.line) +
                             " has outlived its lambda's captures, or something else that it has "
                             "by reference; pass that by value");
}

}  // namespace

Operation& Scheduler::make(const OperationState& beginning) {
  if (free_.empty()) {
    // Room for all of them, so that giving one back can't fail.
    if (free_.capacity() <= operations_.size()) free_.reserve(2 * operations_.size() + 1);
    free_.push_back(&operations_.emplace_back());
  }
  Operation& operation = *free_.back();
  free_.pop_back();
  static_cast<OperationState&>(operation) = beginning;
  return operation;
}

void Scheduler::finish(Operation& operation) {
  operation.done = true;
  if (operation.waiter != nullptr) wake(*operation.waiter);
  if (!operation.dropped) return;
  free_.push_back(&operation);
  if (operation.kind != OperationState::Kind::Prefetch && --cancelled_accesses_ == 0)
    cancelled_accesses_ended_.notify();
}

void Scheduler::abandon(Operation& operation) {
  if (operation.done) return free_.push_back(&operation);
  operation.dropped = true;
  operation.waiter = nullptr;
  operation.range.buffer = nullptr;
  cancelled_accesses_ += operation.kind != OperationState::Kind::Prefetch;
}

void Scheduler::wake(Frame& frame) {
  if (frame.scheduler == nullptr)
    throw std::logic_error("a Task was begun outside an attached AFU");
  frame.scheduler->ready_.append(frame);
  frame.scheduler->mark_due();
}

void Scheduler::resume_one() {
  auto& frame = static_cast<Frame&>(ready_.next());
  frame.unlink();
  if (frame.dangling_check.is_dangling()) [[unlikely]] {
    return stop_for_dangling(frame);
  }
  stack_of_tasks_ = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  frame.resume();
  stack_of_tasks_ = 0;
}

void Scheduler::clear() {
  while (timers.next() != psl::kNever) timers.remove(timers.soonest());
  operations_.clear();
  free_.clear();
  cancelled_accesses_ = 0;
}

}  // namespace caper::afu::detail

#include "host/runtime/context.hpp"

namespace caper::runtime {

void Context::attach(std::uint64_t wed, unsigned interrupts, psl::AddressSpace& memory) {
  require_card();
  const std::lock_guard lock(transition_);
  // Attached even if the start fails, since the AFU may leave an event that says why.
  State expected = State::Open;
  if (!state_.compare_exchange_strong(expected, State::Attached)) throw SystemError(EIO);
  try {
    open_context_->attach({.memory = &memory,
                           .wed = wed,
                           .interrupts = interrupts,
                           .prefault = card_.settings().prefault});
  } catch (const SystemError& error) {
    // Too many interrupts: the program may ask for fewer.
    if (error.code() == ENOSPC) {
      state_ = State::Open;
    } else {
      events_->close();
    }
    throw;
  }
}

void Context::require_card() const {
  card_.require_own_process();
  if (events_->is_cut_off()) throw SystemError(EIO);
}

void Context::require_attached() const {
  require_card();
  if (state_.load(std::memory_order_acquire) != State::Attached) throw SystemError(EIO);
}

std::uint64_t Context::access(const psl::MmioAccess& access) {
  require_attached();
  return open_context_->access(access);
}

psl::Statistics Context::statistics() {
  require_attached();
  return open_context_->statistics();
}

psl::Cycle Context::advance(psl::Cycle deadline) {
  require_attached();
  return open_context_->advance(deadline);
}

void Context::close() noexcept {
  if (card_.abandoned()) return;
  const std::lock_guard lock(transition_);
  const State before = state_.exchange(State::Closed);
  if (before == State::Closed) return;
  open_context_->leave(before == State::Attached);
  events_->close();
}

}  // namespace caper::runtime

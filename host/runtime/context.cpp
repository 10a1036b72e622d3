#include "runtime/context.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "runtime/error.hpp"
#include "runtime/own_memory.hpp"

namespace caper::runtime {

Context::Context(Card& card) : card_(card) {
  const psl::Descriptor descriptor = card.descriptor();
  if (!descriptor.dedicated()) {
    throw Error(ENODEV, fmt::format("{}: the descriptor's req_prog_model is {:#06x}, without "
                                    "dedicated mode (0x0010), the only one that Caper serves",
                                    card.name(), descriptor.programming_model));
  }
  card.claim();
}

void Context::attach(std::uint64_t wed, unsigned interrupts) {
  card_.require_own_process();
  const Attach request{{.memory = &own_memory(),
                        .wed = wed,
                        .interrupts = interrupts,
                        .prefault = card_.settings().prefault},
                       events_};
  const std::lock_guard lock(transition_);
  // Attached even if the start fails, since the AFU may leave an event that says why.
  State expected = State::Open;
  if (!state_.compare_exchange_strong(expected, State::Attached)) throw Error(EIO);
  try {
    card_.attach(request);
  } catch (...) {
    events_->close();
    throw;
  }
}

void Context::require_attached() const {
  card_.require_own_process();
  if (state_.load(std::memory_order_acquire) != State::Attached) throw Error(EIO);
}

std::uint64_t Context::access(const psl::MmioAccess& access) {
  require_attached();
  return card_.access(access, events_.get());
}

void Context::close() noexcept {
  if (card_.abandoned()) return;
  const std::lock_guard lock(transition_);
  const State before = state_.exchange(State::Closed);
  if (before == State::Closed) return;
  if (before != State::Open) card_.detach();
  events_->close();
  card_.release();
}

}  // namespace caper::runtime

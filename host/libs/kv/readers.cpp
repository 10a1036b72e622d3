#include "host/libs/kv/readers.hpp"

namespace caper::kv::detail {

Readers::Ticket Readers::enter() {
  jobs_.emplace_hint(jobs_.end(), next_, std::nullopt);
  return next_++;
}

void Readers::watch(Ticket ticket, const Job& job) { jobs_.at(ticket) = job; }

void Readers::leave(Ticket ticket) {
  jobs_.erase(ticket);
  if (!retired_.empty()) sweep();
}

void Readers::retire(Owned<void> block, std::size_t bytes) {
  if (jobs_.empty()) return;
  // Should there be no memory to note it in, a leak is the lesser harm.
  void* const kept = block.release();
  retired_.push_back({next_, nullptr, bytes});
  retired_.back().block.reset(kept);
  retired_bytes_ += bytes;
}

void Readers::sweep() {
  while (!jobs_.empty()) {
    const std::optional<Job>& oldest = jobs_.begin()->second;
    if (!oldest || !oldest->ready()) break;
    jobs_.erase(jobs_.begin());
  }
  while (!retired_.empty() && !any_before(retired_.front().before)) {
    retired_bytes_ -= retired_.front().bytes;
    retired_.pop_front();
  }
}

}  // namespace caper::kv::detail

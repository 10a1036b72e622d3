#include "host/libs/kv/epoch_reclaimer.hpp"

namespace caper::kv::detail {

EpochReclaimer::Epoch EpochReclaimer::enter() {
  jobs_.emplace_hint(jobs_.end(), next_, std::nullopt);
  return next_++;
}

void EpochReclaimer::watch(Epoch epoch, const Job& job) { jobs_.at(epoch) = job; }

void EpochReclaimer::leave(Epoch epoch) {
  jobs_.erase(epoch);
  if (!retired_.empty()) sweep();
}

void EpochReclaimer::retire(Owned<void> block, std::size_t bytes) {
  if (jobs_.empty()) return;
  // If push_back throws, leak the block: a job may still be reading it.
  void* const kept = block.release();
  retired_.push_back({next_, nullptr, bytes});
  retired_.back().block.reset(kept);
  retired_bytes_ += bytes;
}

void EpochReclaimer::sweep() {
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

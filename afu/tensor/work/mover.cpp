#include "afu/tensor/work/mover.hpp"

#include <algorithm>

#include "afu/kit/in_place.hpp"

namespace caper::tensor::core {
namespace {

/// Makes one of the innermost loops that continue each other, as fewer ranges are timed sooner.
void join_loops(Box& box) {
  for (; box.levels > 1 && box.pitches[1] == box.pitches[0] * box.counts[0]; --box.levels) {
    box.counts[0] *= box.counts[1];
    std::shift_left(box.counts.begin() + 1, box.counts.end(), 1);
    std::shift_left(box.pitches.begin() + 1, box.pitches.end(), 1);
  }
}

}  // namespace

afu::Task<> Transfers::arrival() {
  co_await arrival_of_all_but(0);
  const std::exception_ptr error = first_error_;
  cancel();
  if (error) std::rethrow_exception(error);
}

afu::Task<> Transfers::arrival_of_all_but(std::size_t latest) {
  for (; awaited_ + latest < pending_.size(); ++awaited_) {
    try {
      co_await pending_[awaited_];
    } catch (const afu::BadAddress&) {
      if (!first_error_) first_error_ = std::current_exception();
    }
  }
}

void Mover::load(const Box& box, std::byte* into, Transfers& transfers, std::uint64_t base) {
  move(box, into, false, base, transfers);
}

void Mover::store(const Box& box, std::byte* from, Transfers& transfers) {
  move(box, from, true, 0, transfers);
}

void Mover::move(Box box, std::byte* buffer, bool store, std::uint64_t base, Transfers& transfers) {
  if (afu::is_fast()) join_loops(box);
  // A sheet is one run of the innermost loop.
  const auto bytes = static_cast<std::size_t>(box.run_bytes * box.counts[0]);
  const afu::Rows rows(box.run_bytes, box.pitches[0]);
  for (Index sheet = 0, sheets = box.runs() / box.counts[0]; sheet < sheets; ++sheet) {
    auto at = HostPtr<std::byte>::at(base + box.address);
    Index rest = sheet;
    for (std::size_t level = 1; level < box.levels; rest /= box.counts[level++]) {
      at += rest % box.counts[level] * box.pitches[level];
    }
    std::byte* const part =
        buffer != nullptr ? buffer + static_cast<std::size_t>(sheet) * bytes : nullptr;
    transfers.pending_.push_back(
        afu::move_in_bulk({at.address(), bytes, rows.length, rows.pitch_bytes}, part, store));
  }
  take_time(box, transfers);
}

/// The scratchpad takes one run in a cycle, which is the limit when many share a line.
void Mover::take_time(const Box& box, Transfers& transfers) {
  constexpr Index kHalfLine = 64;
  if (box.levels == 0 || std::abs(box.pitches[0]) >= kHalfLine) return;
  const std::uint64_t now = afu::cycle();
  free_at_ = std::max(free_at_, now) + static_cast<std::uint64_t>(box.runs());
  transfers.pending_.push_back(afu::compute(free_at_ - now));
}

}  // namespace caper::tensor::core

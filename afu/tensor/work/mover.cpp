#include "tensor/work/mover.hpp"

namespace caper::tensor::core {
namespace {

/// Calls `visit(address, offset, bytes, rows)` for each run of the box's innermost loop.
template <typename Visit>
void for_each_sheet(const Box& box, Visit visit) {
  const Index bytes = box.run_bytes * box.counts[0];
  const afu::Rows rows = box.levels == 0 ? afu::Rows() : afu::Rows(box.run_bytes, box.pitches[0]);
  for (Index sheet = 0, sheets = box.runs() / box.counts[0]; sheet < sheets; ++sheet) {
    Index offset = 0;
    Index rest = sheet;
    for (std::size_t level = 1; level < box.levels; rest /= box.counts[level++]) {
      offset += rest % box.counts[level] * box.pitches[level];
    }
    visit(box.address + static_cast<std::uint64_t>(offset), sheet * bytes,
          static_cast<std::size_t>(bytes), rows);
  }
}

}  // namespace

afu::Task<> Transfers::arrival() {
  std::exception_ptr first_error;
  for (afu::Pending<>& access : pending_) {
    try {
      co_await access;
    } catch (const afu::BadAddress&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  pending_.clear();
  if (first_error) std::rethrow_exception(first_error);
}

void Mover::load(const Box& box, std::byte* into, Transfers& transfers, std::uint64_t base) {
  for_each_sheet(box, [&](std::uint64_t address, Index offset, std::size_t bytes, afu::Rows rows) {
    transfers.pending_.push_back(
        afu::read(HostPtr<std::byte>::at(base + address), std::span(into + offset, bytes), rows));
  });
  take_time(box, transfers);
}

void Mover::store(const Box& box, const std::byte* from, Transfers& transfers) {
  for_each_sheet(box, [&](std::uint64_t address, Index offset, std::size_t bytes, afu::Rows rows) {
    transfers.pending_.push_back(
        afu::write(HostPtr<std::byte>::at(address), std::span(from + offset, bytes), rows));
  });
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

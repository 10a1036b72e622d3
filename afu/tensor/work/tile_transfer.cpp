#include "afu/tensor/work/tile_transfer.hpp"

#include <algorithm>
#include <cstring>

#include "afu/kit/in_place.hpp"

namespace caper::tensor::core {
namespace {

/// Makes one of the innermost loops that continue each other, as fewer ranges are timed sooner.
void join_loops(StridedRegion& region) {
  for (; region.levels > 1 && region.pitches[1] == region.pitches[0] * region.counts[0];
       --region.levels) {
    region.counts[0] *= region.counts[1];
    std::shift_left(region.counts.begin() + 1, region.counts.end(), 1);
    std::shift_left(region.pitches.begin() + 1, region.pitches.end(), 1);
  }
}

void copy_runs(const StridedRegion& region, std::uint64_t address, std::byte* buffer, bool store) {
  const auto bytes = static_cast<std::size_t>(region.run_bytes);
  for (Index run = 0; run < region.counts[0]; ++run, buffer += bytes) {
    auto* const there =
        reinterpret_cast<std::byte*>(address + static_cast<std::uint64_t>(run * region.pitches[0]));
    std::memcpy(store ? there : buffer, store ? buffer : there, bytes);
  }
}

}  // namespace

afu::Task<> Transfers::wait_all() {
  co_await wait_all_but(0);
  const std::exception_ptr error = first_error_;
  cancel();
  if (error) std::rethrow_exception(error);
}

afu::Task<> Transfers::wait_all_but(std::size_t latest) {
  for (; awaited_ + latest < pending_.size(); ++awaited_) {
    try {
      co_await pending_[awaited_];
    } catch (const afu::BadAddress&) {
      if (!first_error_) first_error_ = std::current_exception();
    }
  }
}

void TileTransfer::load(const StridedRegion& region, std::byte* into, Transfers& transfers,
                        std::uint64_t base) {
  move(region, into, false, base, transfers);
}

void TileTransfer::store(const StridedRegion& region, std::byte* from, Transfers& transfers) {
  move(region, from, true, 0, transfers);
}

void TileTransfer::move(StridedRegion region, std::byte* buffer, bool store, std::uint64_t base,
                        Transfers& transfers) {
  if (mode_ != Mode::Timed || afu::is_fast()) join_loops(region);
  if (mode_ == Mode::OnlyTiming) buffer = nullptr;
  // A sheet is one run of the innermost loop.
  const auto bytes = static_cast<std::size_t>(region.run_bytes * region.counts[0]);
  const afu::Rows rows(region.run_bytes, region.pitches[0]);
  for (Index sheet = 0, sheets = region.runs() / region.counts[0]; sheet < sheets; ++sheet) {
    auto at = HostPtr<std::byte>::at(base + region.address);
    Index rest = sheet;
    for (std::size_t level = 1; level < region.levels; rest /= region.counts[level++]) {
      at += rest % region.counts[level] * region.pitches[level];
    }
    std::byte* const part =
        buffer != nullptr ? buffer + static_cast<std::size_t>(sheet) * bytes : nullptr;
    if (mode_ == Mode::OnlyCopying) {
      copy_runs(region, at.address(), part, store);
      continue;
    }
    transfers.pending_.push_back(
        afu::move_in_bulk({at.address(), bytes, rows.length, rows.pitch_bytes}, part, store));
  }
  if (mode_ != Mode::OnlyCopying) take_time(region, transfers);
}

/// The scratchpad takes one run in a cycle, which is the limit when many share a line.
void TileTransfer::take_time(const StridedRegion& region, Transfers& transfers) {
  constexpr Index kHalfLine = 64;
  if (region.levels == 0 || std::abs(region.pitches[0]) >= kHalfLine) return;
  const std::uint64_t now = afu::cycle();
  free_at_ = std::max(free_at_, now) + static_cast<std::uint64_t>(region.runs());
  transfers.pending_.push_back(afu::compute(free_at_ - now));
}

}  // namespace caper::tensor::core

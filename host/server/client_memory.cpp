#include "server/client_memory.hpp"

#include <poll.h>

namespace caper::server {
namespace {

using psl::Reach;
using served::Access;
using served::Segment;

/// The next part of a range that fits in the segment: whole rows, or whole lines of one row.
Access::Rows next_rows(const psl::Range& range, std::size_t position) {
  if (range.row_bytes <= Segment::kRowBytes) {
    const std::size_t most = Segment::kRowBytes / range.row_bytes * range.row_bytes;
    return {std::min(most, range.bytes - position), range.row_bytes, range.pitch};
  }
  const std::size_t bytes =
      std::min(range.row_bytes - position % range.row_bytes,
               Segment::kRowBytes - psl::offset_in_line(range.part_at(position).address));
  return {bytes, bytes, 0};
}

}  // namespace

std::size_t ClientMemory::transfer(const psl::Range& range) {
  if (!begin_transfer(range)) return 0;
  std::byte* const shared = line_.segment().rows.data();
  std::size_t position = 0;
  while (position < range.bytes) {
    const Access::Rows rows = next_rows(range, position);
    Access access{.address = range.part_at(position).address,
                  .kind = range.store ? Access::Kind::WriteRows : Access::Kind::ReadRows};
    access.set_rows(rows);
    if (range.store) std::memcpy(shared, range.buffer + position, rows.bytes);
    const Access* done = demand(access);
    // Stores that are late will still land, so the AFU must not send them again.
    if (done == nullptr) return position + (range.store && reach() == Reach::Away ? rows.bytes : 0);
    const std::size_t moved = done->rows().bytes;
    if (!range.store) std::memcpy(range.buffer + position, shared, moved);
    position += moved;
    if (moved != rows.bytes) break;
  }
  return position;
}

Reach ClientMemory::perform(std::span<Access> batch) {
  if (line_.is_over()) return Reach::Gone;
  for (const Access& access : batch) accesses_.push(access);
  accesses_.publish();
  line_.wake_agent();
  Reach reach = spin(batch);
  for (auto since = std::chrono::steady_clock::now(); reach == Reach::Away;) {
    line_.segment().server_asleep = 1;
    reach = resume(batch);
    if (reach != Reach::Away) break;
    if (std::chrono::steady_clock::now() - since >= kPatience) {
      awaited_ = true;
      if (card_is_wanted_()) break;
    }
    pollfd woken = line_.watch();
    ::poll(&woken, 1, static_cast<int>(kPatience.count()));
    line_.note(woken);
  }
  if (line_.segment().server_asleep != 0) line_.segment().server_asleep = 0;
  return reach;
}

Reach ClientMemory::spin(std::span<Access> batch) {
  Reach reach = Reach::Away;
  if (!line_.is_crowded() && line_.segment().agent_core != line_.tell_core()) {
    spinner_.await([&] { return (reach = resume(batch)) != Reach::Away; });
  }
  return reach;
}

Reach ClientMemory::resume(std::span<Access> batch) {
  if (line_.is_over()) return Reach::Gone;
  try {
    if (results_.waiting() < batch.size()) return Reach::Away;
    for (Access& access : batch) served::take_result(access, results_.take());
  } catch (const served::Garbled& garbage) {
    line_.end_for(garbage);
    return Reach::Gone;
  }
  awaited_.store(false, std::memory_order_relaxed);
  return Reach::Here;
}

}  // namespace caper::server

#include "host/libs/kv/log/segments.hpp"

namespace caper::kv::detail {

Segments::Segments(const FileHeader& header, std::uint64_t file_bytes)
    : blocks_(header.segment_blocks),
      used_{header.start_segment},
      dropped_(header.bounds.start / kPayloadBytes / blocks_),
      chain_{header.start_segment} {
  resize((std::max(file_bytes / kBlockBytes, kHeaderBlocks) - kHeaderBlocks) / blocks_);
}

bool Segments::locate(std::uint64_t first, std::span<Block> blocks,
                      std::vector<Device::Extent>& extents) const {
  const std::lock_guard lock(mutex_);
  if (first / blocks_ < dropped_) return false;
  while (!blocks.empty()) {
    const std::size_t count = std::min(blocks.size(), blocks_left_after(first) + 1);
    extents.push_back({file_block_of(first), std::as_writable_bytes(blocks.first(count))});
    first += count;
    blocks = blocks.subspan(count);
  }
  return true;
}

bool Segments::has_dropped(std::uint64_t block) const {
  const std::lock_guard lock(mutex_);
  return block / blocks_ < dropped_;
}

bool Segments::extend(std::uint64_t segment) {
  if (!free_.contains(segment)) return false;
  const std::lock_guard lock(mutex_);
  chain_.push_back(segment);
  used_.insert(free_.extract(segment));
  return true;
}

std::uint32_t Segments::extend() {
  if (free_.empty()) throw std::logic_error("the log has run past the room that was made for it");
  const std::uint64_t lowest = *free_.begin();
  extend(lowest);
  return static_cast<std::uint32_t>(lowest);
}

void Segments::drop_before(std::uint64_t block) {
  const std::lock_guard lock(mutex_);
  for (; dropped_ < block / blocks_; ++dropped_, chain_.pop_front()) release(chain_.front());
}

void Segments::drop_after(std::uint64_t block) {
  const std::lock_guard lock(mutex_);
  for (; dropped_ + chain_.size() > block / blocks_ + 1; chain_.pop_back()) release(chain_.back());
}

void Segments::release(std::uint64_t segment) { free_.insert(used_.extract(segment)); }

void Segments::resize(std::uint64_t segments) {
  for (; in_file_ < segments; ++in_file_) {
    if (!used_.contains(in_file_)) free_.insert(free_.end(), in_file_);
  }
  free_.erase(free_.lower_bound(segments), free_.end());
  in_file_ = segments;
}

}  // namespace caper::kv::detail

// Opening the log, after a crash or not.
#include <fmt/core.h>

#include "host/libs/kv/log/log.hpp"

namespace caper::kv::detail {

Log::Log(Device& device, std::uint32_t segment_blocks)
    : device_(device),
      headers_(device, segment_blocks),
      salt_(headers_.newest().salt),
      segments_(headers_.newest(), device.bytes()),
      bounds_(headers_.newest().bounds) {
  if (headers_.one_was_damaged()) {
    notes_.emplace_back("one of its two headers was torn or damaged, and has been made anew");
  }
  // Only one that has never had a commit may lack its first segment.
  if (bounds_.end_block != 0 || segments_.in_file() != 0 || headers_.newest().start_segment != 0) {
    follow_chain();
    find_later_commits();
  }
  next_block_ = bounds_.end_block;
}

void Log::follow_chain() {
  const auto cut_short = [this] {
    return CorruptionError(device_.name(),
                           fmt::format("it has been cut short, to {} bytes", device_.bytes()));
  };
  if (headers_.newest().start_segment >= segments_.in_file()) throw cut_short();
  const std::uint64_t first = bounds_.start / kPayloadBytes;
  std::vector<Block> blocks;
  for (std::uint64_t last = first + segments_.blocks_left_after(first); last < bounds_.end_block;
       last += segments_.blocks_in_one()) {
    read_blocks(last, 1, blocks);
    check(blocks[0], last);
    if (!segments_.extend(blocks[0].next_segment)) throw cut_short();
  }
}

// What fails a check past the header's end was not known to be durable, and so is no corruption.
void Log::find_later_commits() {
  std::vector<Block> blocks;
  std::uint64_t commit = 0;
  const auto goes_on = [&](const Block& block, std::uint64_t number) {
    const bool begins = number == bounds_.end_block;
    if (begins) commit = block.commit;
    return block.is_valid(salt_, number) && block.commit == commit &&
           ((block.flags & Block::kBeginsCommit) != 0) == begins &&
           (segments_.blocks_left_after(number) != 0 || segments_.extend(block.next_segment));
  };
  for (std::uint64_t number = bounds_.end_block, at = 0;; ++number, ++at) {
    if (at == blocks.size()) {
      read_blocks(number, kMostSegmentBlocks, blocks);
      at = 0;
    }
    if (!goes_on(blocks[at], number)) break;
    if ((blocks[at].flags & Block::kEndsCommit) != 0) bounds_.end_block = number + 1;
  }
  segments_.drop_after(bounds_.end_block);

  read_blocks(bounds_.end_block, kMostSegmentBlocks, blocks);
  for (std::uint64_t number = bounds_.end_block; const Block& block : blocks) {
    has_partial_commit_ |= block.number == number++ && block.commit != 0;
  }
  if (has_partial_commit_) {
    notes_.push_back(fmt::format("a write that was never finished, at byte {}, has been dropped",
                                 segments_.file_block_of(bounds_.end_block) * kBlockBytes));
  }
}

void Log::begin_writing() {
  headers_.initialise_if_new();
  if (segments_.in_file() == 0) resize(1);
  if (has_partial_commit_) {
    // Erase the partial commit, so that it is reported only once.
    std::vector<std::byte> zeros((segments_.blocks_left_after(bounds_.end_block) + 1) *
                                 kBlockBytes);
    device_.write({{{segments_.file_block_of(bounds_.end_block), zeros}}}, false);
  }
  sync_headers();
}

}  // namespace caper::kv::detail

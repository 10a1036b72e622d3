#pragma once

#include <deque>
#include <mutex>
#include <set>

#include "host/libs/kv/log/device.hpp"
#include "host/libs/kv/log/format.hpp"

namespace caper::kv::detail {

/// Which of the file's segments hold the log, in its order, and which are free. One thread at a
/// time changes it; any may locate() and ask has_dropped().
class Segments {
 public:
  Segments(const FileHeader& header, std::uint64_t file_bytes);

  /// Adds where in the file these blocks of the log lie. False if they have been dropped.
  bool locate(std::uint64_t first, std::span<Block> blocks,
              std::vector<Device::Extent>& extents) const;
  [[nodiscard]] bool has_dropped(std::uint64_t block) const;
  [[nodiscard]] std::uint64_t segment_of(std::uint64_t block) const {
    return chain_.at(block / blocks_ - dropped_);
  }
  [[nodiscard]] std::uint64_t file_block_of(std::uint64_t block) const {
    return file_blocks_for(segment_of(block)) + block % blocks_;
  }
  [[nodiscard]] std::uint64_t blocks_left_after(std::uint64_t block) const {
    return blocks_ - 1 - block % blocks_;
  }

  /// False unless that one is free.
  bool extend(std::uint64_t segment);
  /// With the lowest that is free, so that the end of the file empties in time.
  std::uint32_t extend();
  void drop_before(std::uint64_t block);
  void drop_after(std::uint64_t block);
  /// To at least highest_used() + 1.
  void resize(std::uint64_t segments);

  [[nodiscard]] std::uint64_t blocks_in_one() const { return blocks_; }
  [[nodiscard]] std::uint64_t in_file() const { return in_file_; }
  [[nodiscard]] std::uint64_t used() const { return chain_.size(); }
  [[nodiscard]] std::uint64_t highest_used() const { return *used_.rbegin(); }
  [[nodiscard]] std::uint64_t file_blocks_for(std::uint64_t segments) const {
    return kHeaderBlocks + segments * blocks_;
  }

 private:
  void release(std::uint64_t segment);

  const std::uint64_t blocks_;
  std::uint64_t in_file_ = 0;
  std::set<std::uint64_t> free_;
  std::set<std::uint64_t> used_;
  /// For the two below it.
  mutable std::mutex mutex_;
  std::uint64_t dropped_;
  std::deque<std::uint64_t> chain_;
};

}  // namespace caper::kv::detail

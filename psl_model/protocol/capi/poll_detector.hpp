#pragma once

#include <array>
#include <cstdint>

#include "psl_model/interface/protocol.hpp"

namespace caper::psl {

/// Tells an AFU that waits, re-reading a few unchanged lines, from one that gets work done.
class PollDetector {
 public:
  static constexpr std::size_t kWatchedLines = 16;

  void note_read(Address address, const Line& bytes) {
    // Only a spell without other progress is searched, so a stream pays one comparison a line.
    if (++reads_since_progress_ < kWatchedLines) {
      ++progress_;
      return;
    }
    for (std::size_t i = 0; i < kWatchedLines; ++i) {
      if (addresses_[i] != address) continue;
      if (copies_[i] == bytes) {
        ++rereads_;
      } else {
        copies_[i] = bytes;
        ++progress_;
      }
      return;
    }
    addresses_[oldest_] = address;
    copies_[oldest_] = bytes;
    oldest_ = (oldest_ + 1) % kWatchedLines;
    ++progress_;
  }

  void note_progress() {
    ++progress_;
    reads_since_progress_ = 0;
  }

  /// A command has been in vain because its program doesn't answer, which is waiting too.
  void note_stall() { ++rereads_; }

  /// Grows with everything but a re-read.
  [[nodiscard]] std::uint64_t progress() const { return progress_; }
  [[nodiscard]] std::uint64_t rereads() const { return rereads_; }

 private:
  std::uint64_t progress_ = 0;
  std::uint64_t rereads_ = 0;
  std::uint64_t reads_since_progress_ = 0;
  std::size_t oldest_ = 0;
  std::array<Address, kWatchedLines> addresses_{};
  std::array<Line, kWatchedLines> copies_{};
};

}  // namespace caper::psl

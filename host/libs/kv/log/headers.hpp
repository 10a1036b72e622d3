#pragma once

#include "host/libs/kv/log/device.hpp"
#include "host/libs/kv/log/format.hpp"

namespace caper::kv::detail {

/// The file's two headers. They are written in turn, so that a power cut leaves one whole.
class Headers {
 public:
  /// Refuses a file that is not ours. For an empty one it makes the first header up. It writes
  /// nothing.
  Headers(Device& device, std::uint32_t segment_blocks);

  [[nodiscard]] const FileHeader& newest() const { return newest_; }
  [[nodiscard]] bool both_have(const LogBounds& bounds) const {
    return bounds_[0] == bounds && bounds_[1] == bounds;
  }
  [[nodiscard]] bool one_was_damaged() const { return one_was_damaged_; }

  /// Makes an empty file ours, before it has anything else.
  void initialise_if_new();
  /// Over the older one. There must have been a flush since the last.
  void write(const LogBounds& bounds, std::uint64_t start_segment);
  /// After a failed flush, which may have lost it.
  void write_newest_again() { store(newest_); }

 private:
  void store(FileHeader header);

  Device& device_;
  FileHeader newest_;
  std::array<std::optional<LogBounds>, kHeaderBlocks> bounds_;
  bool one_was_damaged_ = false;
};

}  // namespace caper::kv::detail

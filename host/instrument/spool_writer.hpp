#pragma once

#include <memory>
#include <span>

#include "host/base/shared_memory.hpp"
#include "host/instrument/spools.hpp"

namespace caper::instrument {

/// A card's end of a ring. One thread opens, uses and destroys it. It waits while the ring is full.
class SpoolWriter {
 public:
  /// Null if no ring can be had, which the collector reports.
  static std::unique_ptr<SpoolWriter> open(Spools& spools, const Origin& origin);

  SpoolWriter(Spools& spools, Spool& spool, SharedMemory memory);
  SpoolWriter(const SpoolWriter&) = delete;
  SpoolWriter& operator=(const SpoolWriter&) = delete;
  ~SpoolWriter();

  /// Room for Spools::kOverhang bytes.
  std::byte* begin() {
    if (cursor_ >= limit_) [[unlikely]] {
      make_room();
    }
    return cursor_;
  }
  void commit(std::byte* end) {
    cursor_ = end;
    if (end > ring_ + Spools::kRingBytes) [[unlikely]] {
      copy_overhang();
    }
    spool_.written.store(position(), std::memory_order_release);
  }
  /// Of any length.
  void append(std::span<const std::byte> bytes);

 private:
  [[nodiscard]] std::uint64_t position() const {
    return lap_start_ + static_cast<std::uint64_t>(cursor_ - ring_);
  }
  void make_room();
  void copy_overhang();

  Spools& spools_;
  Spool& spool_;
  SharedMemory memory_;
  std::byte* ring_ = memory_.bytes().data();
  std::byte* cursor_ = ring_;
  std::byte* limit_ = ring_;
  std::uint64_t lap_start_ = 0;
};

}  // namespace caper::instrument

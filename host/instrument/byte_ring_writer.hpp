#pragma once

#include <memory>
#include <span>

#include "host/base/shared_memory.hpp"
#include "host/instrument/byte_rings.hpp"

namespace caper::instrument {

/// A card's end of a ring. One thread opens, uses and destroys it. It waits while the ring is full.
class ByteRingWriter {
 public:
  /// Null if no ring can be had, which the collector reports.
  static std::unique_ptr<ByteRingWriter> open(ByteRings& rings, const Origin& origin);

  ByteRingWriter(ByteRings& rings, ByteRing& byte_ring, SharedMemory memory);
  ByteRingWriter(const ByteRingWriter&) = delete;
  ByteRingWriter& operator=(const ByteRingWriter&) = delete;
  ~ByteRingWriter();

  /// Room for ByteRings::kOverhang bytes.
  std::byte* begin() {
    if (cursor_ >= next_stop_) [[unlikely]] {
      prepare();
    }
    return cursor_;
  }
  void commit(std::byte* end) {
    cursor_ = end;
    if (end > bytes_ + ByteRings::kRingBytes) [[unlikely]] {
      copy_overhang();
    }
    byte_ring_.written.store(position(), std::memory_order_release);
  }
  /// Of any length.
  void append(std::span<const std::byte> bytes);

 private:
  [[nodiscard]] std::uint64_t position() const {
    return lap_start_ + static_cast<std::uint64_t>(cursor_ - bytes_);
  }
  void prepare();
  void make_room();
  void copy_overhang();

  ByteRings& rings_;
  ByteRing& byte_ring_;
  SharedMemory memory_;
  std::byte* bytes_ = memory_.bytes().data();
  std::byte* cursor_ = bytes_;
  std::byte* limit_ = bytes_;
  std::byte* next_stop_ = bytes_;  ///< At most `limit_`.
  std::byte* prefetched_ = bytes_;
  std::uint64_t lap_start_ = 0;
};

}  // namespace caper::instrument

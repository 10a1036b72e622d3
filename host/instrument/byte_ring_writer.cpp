#include "host/instrument/byte_ring_writer.hpp"

#include <cstring>
#include <thread>

namespace caper::instrument {
namespace {

using namespace std::chrono_literals;

ByteRing* claim(ByteRings& rings) {
  // Those of cards that have ended come free as the collector gets to them.
  for (int tries = 0; tries < 1000 && rings.collector.is_held(); ++tries) {
    for (ByteRing& byte_ring : rings.all) {
      ByteRing::Use use = ByteRing::Use::Free;
      if (byte_ring.use.compare_exchange_strong(use, ByteRing::Use::Claimed)) return &byte_ring;
    }
    std::this_thread::sleep_for(10ms);
  }
  return nullptr;
}

SharedMemory map_ring(ByteRings& rings, ByteRing& byte_ring) {
  for (std::uint32_t seen = byte_ring.drained;
       byte_ring.memory_id == 0 && rings.collector.is_held(); seen = byte_ring.drained) {
    rings.wake_collector();
    futex_wait(byte_ring.drained, seen, 100ms, Sharing::Processes);
  }
  return SharedMemory::map(byte_ring.memory_id - 1);
}

}  // namespace

std::unique_ptr<ByteRingWriter> ByteRingWriter::open(ByteRings& rings, const Origin& origin) {
  if (ByteRing* byte_ring = claim(rings)) {
    try {
      byte_ring->origin = origin;
      return std::make_unique<ByteRingWriter>(rings, *byte_ring, map_ring(rings, *byte_ring));
    } catch (const SystemError&) {
      byte_ring->use = ByteRing::Use::Free;
    }
  }
  ++rings.missed;
  return nullptr;
}

ByteRingWriter::ByteRingWriter(ByteRings& rings, ByteRing& byte_ring, SharedMemory memory)
    : rings_(rings), byte_ring_(byte_ring), memory_(std::move(memory)) {
  byte_ring.written = byte_ring.read = 0;
  byte_ring.number = rings.opened++;
  byte_ring.writer.initialise();
  byte_ring.writer.acquire();
  byte_ring.use = ByteRing::Use::Open;
}

ByteRingWriter::~ByteRingWriter() {
  byte_ring_.writer.release();
  rings_.wake_collector();
}

[[gnu::noinline]] void ByteRingWriter::copy_overhang() {
  std::copy(bytes_ + ByteRings::kRingBytes, cursor_, bytes_);
}

[[gnu::noinline]] void ByteRingWriter::make_room() {
  if (cursor_ >= bytes_ + ByteRings::kRingBytes) {
    cursor_ -= ByteRings::kRingBytes;
    lap_start_ += ByteRings::kRingBytes;
  }
  limit_ = std::min(cursor_ + ByteRings::kWakeBytes, bytes_ + ByteRings::kRingBytes);
  rings_.wake_collector();
  const std::uint64_t needed = position() + ByteRings::kWakeBytes + ByteRings::kOverhang;
  for (;;) {
    const std::uint32_t seen = byte_ring_.drained;
    // With no collector the program runs on, and what it writes is lost.
    if (needed - byte_ring_.read <= ByteRings::kRingBytes || !rings_.collector.is_held()) return;
    futex_wait(byte_ring_.drained, seen, 100ms, Sharing::Processes);
  }
}

void ByteRingWriter::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t part = std::min(bytes.size(), ByteRings::kOverhang);
    std::byte* to = begin();
    std::memcpy(to, bytes.data(), part);
    commit(to + part);
    bytes = bytes.subspan(part);
  }
}

}  // namespace caper::instrument

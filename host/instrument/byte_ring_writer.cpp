#include "host/instrument/byte_ring_writer.hpp"

#include <cstring>
#include <thread>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace caper::instrument {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kCacheLineBytes = 64;
constexpr std::size_t kFewestStreamed = 2048;
// Between two rounds of prefetching.
constexpr std::size_t kStep = 512;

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

/// Past the caches, so that no line is first fetched from the collector's core.
void copy_streaming(std::byte* to, std::span<const std::byte> from) {
  std::size_t done = 0;
#ifdef __SSE2__
  done = -reinterpret_cast<std::uintptr_t>(to) % kCacheLineBytes;
  std::memcpy(to, from.data(), done);
  for (const std::size_t end = from.size() - (from.size() - done) % kCacheLineBytes; done != end;
       done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(&from[done])));
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from.data() + done, from.size() - done);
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
  // Several times as quick as a fault on each page. Older kernels refuse, and take the faults.
  ::madvise(bytes_, memory_.bytes().size(), MADV_POPULATE_WRITE);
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

// The collector's core has read these cache lines, and a store that had to wait for one would hold
// up every later store of the simulation.
[[gnu::noinline]] void ByteRingWriter::prepare() {
  constexpr std::size_t kAhead = 4096 + kStep;
  if (cursor_ >= limit_) make_room();
  for (prefetched_ = std::max(prefetched_, cursor_); prefetched_ < cursor_ + kAhead;
       prefetched_ += kCacheLineBytes) {
    __builtin_prefetch(prefetched_, 1);
  }
  next_stop_ = std::min(cursor_ + kStep, limit_);
}

void ByteRingWriter::make_room() {
  if (cursor_ >= bytes_ + ByteRings::kRingBytes) {
    next_stop_ = prefetched_ = cursor_ -= ByteRings::kRingBytes;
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
    if (part < kFewestStreamed) {
      std::memcpy(begin(), bytes.data(), part);
      commit(cursor_ + part);
    } else {
      if (cursor_ >= limit_) make_room();
      copy_streaming(cursor_, bytes.first(part));
      commit(cursor_ + part);
      // More of the kind tends to follow, and its lines had better stay where they are.
      next_stop_ = std::min(cursor_ + kStep, limit_);
      __builtin_prefetch(cursor_ + kCacheLineBytes, 1);
    }
    bytes = bytes.subspan(part);
  }
}

}  // namespace caper::instrument

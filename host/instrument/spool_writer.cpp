#include "host/instrument/spool_writer.hpp"

#include <cstring>
#include <thread>

namespace caper::instrument {
namespace {

using namespace std::chrono_literals;

Spool* claim(Spools& spools) {
  // Those of cards that have ended come free as the collector gets to them.
  for (int tries = 0; tries < 1000 && spools.collector.is_there(); ++tries) {
    for (Spool& spool : spools.all) {
      Spool::Use use = Spool::Use::Free;
      if (spool.use.compare_exchange_strong(use, Spool::Use::Claimed)) return &spool;
    }
    std::this_thread::sleep_for(10ms);
  }
  return nullptr;
}

SharedMemory map_ring(Spools& spools, Spool& spool) {
  for (std::uint32_t seen = spool.drained; spool.ring == 0 && spools.collector.is_there();
       seen = spool.drained) {
    spools.ring_bell();
    futex_wait(spool.drained, seen, 100ms, Sharing::Processes);
  }
  return SharedMemory::map(spool.ring - 1);
}

}  // namespace

std::unique_ptr<SpoolWriter> SpoolWriter::open(Spools& spools, const Origin& origin) {
  if (Spool* spool = claim(spools)) {
    try {
      spool->origin = origin;
      return std::make_unique<SpoolWriter>(spools, *spool, map_ring(spools, *spool));
    } catch (const SystemError&) {
      spool->use = Spool::Use::Free;
    }
  }
  ++spools.missed;
  return nullptr;
}

SpoolWriter::SpoolWriter(Spools& spools, Spool& spool, SharedMemory memory)
    : spools_(spools), spool_(spool), memory_(std::move(memory)) {
  spool.written = spool.read = 0;
  spool.number = spools.opened++;
  spool.writer.initialise();
  spool.writer.arrive();
  spool.use = Spool::Use::Open;
}

SpoolWriter::~SpoolWriter() {
  spool_.writer.leave();
  spools_.ring_bell();
}

[[gnu::noinline]] void SpoolWriter::copy_overhang() {
  std::copy(ring_ + Spools::kRingBytes, cursor_, ring_);
}

[[gnu::noinline]] void SpoolWriter::make_room() {
  if (cursor_ >= ring_ + Spools::kRingBytes) {
    cursor_ -= Spools::kRingBytes;
    lap_start_ += Spools::kRingBytes;
  }
  limit_ = std::min(cursor_ + Spools::kStretch, ring_ + Spools::kRingBytes);
  spools_.ring_bell();
  const std::uint64_t needed = position() + Spools::kStretch + Spools::kOverhang;
  for (;;) {
    const std::uint32_t seen = spool_.drained;
    // With no collector the program runs on, and what it writes is lost.
    if (needed - spool_.read <= Spools::kRingBytes || !spools_.collector.is_there()) return;
    futex_wait(spool_.drained, seen, 100ms, Sharing::Processes);
  }
}

void SpoolWriter::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t part = std::min(bytes.size(), Spools::kOverhang);
    std::byte* to = begin();
    std::memcpy(to, bytes.data(), part);
    commit(to + part);
    bytes = bytes.subspan(part);
  }
}

}  // namespace caper::instrument

#include "watch/spool_writer.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>
#include <thread>

#include "runtime/unique_fd.hpp"

namespace caper::watch {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMappedBytes = Spools::kRingBytes + Spools::kOverhang;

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

std::byte* map_ring(const Spools& spools, const Spool& spool) {
  const runtime::UniqueFd file(::open(spools.rings_path.str().c_str(), O_RDWR | O_CLOEXEC));
  const off_t offset = (&spool - spools.all.data()) * off_t{Spools::kRingBytes};
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  void* ring = ::mmap(nullptr, kMappedBytes, kAccess, MAP_SHARED, file.get(), offset);
  if (ring == MAP_FAILED) return nullptr;
  auto* bytes = static_cast<std::byte*>(ring);
  if (::mmap(bytes + Spools::kRingBytes, Spools::kOverhang, kAccess, MAP_SHARED | MAP_FIXED,
             file.get(), offset) != MAP_FAILED) {
    return bytes;
  }
  ::munmap(ring, kMappedBytes);
  return nullptr;
}

}  // namespace

std::unique_ptr<SpoolWriter> SpoolWriter::open(Spools& spools, const Origin& origin) {
  Spool* spool = claim(spools);
  std::byte* ring = spool != nullptr ? map_ring(spools, *spool) : nullptr;
  if (ring == nullptr) {
    if (spool != nullptr) spool->use = Spool::Use::Free;
    ++spools.missed;
    return nullptr;
  }
  spool->origin = origin;
  return std::make_unique<SpoolWriter>(spools, *spool, ring);
}

SpoolWriter::SpoolWriter(Spools& spools, Spool& spool, std::byte* ring)
    : spools_(spools), spool_(spool), ring_(ring) {
  spool.written = spool.read = 0;
  spool.number = spools.opened++;
  spool.writer.initialise();
  spool.writer.arrive();
  spool.use = Spool::Use::Open;
}

SpoolWriter::~SpoolWriter() {
  ::munmap(ring_, kMappedBytes);
  spool_.writer.leave();
  spools_.ring_bell();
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
    runtime::futex_wait(spool_.drained, seen, 100ms, runtime::Sharing::Processes);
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

}  // namespace caper::watch

#include "host/memory/target/target_memory.hpp"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "host/base/error.hpp"
#include "host/memory/foreign_copy.hpp"

namespace caper::memory {
namespace {

constexpr int kMostRereads = 8;
constexpr std::size_t kHostPageBytes = std::size_t{1} << psl::kHostPageShift;

}  // namespace

psl::Reach TargetMemory::perform(std::span<Access> batch, std::size_t sent) {
  if (sent != 0) thread_.finish();
  perform_now(batch.subspan(sent));
  return lost_target_ ? psl::Reach::Gone : psl::Reach::Here;
}

bool TargetMemory::permits_at_once(psl::Address address, bool store) {
  if (lost_target_) return false;
  std::byte byte{};
  if (!store) return copy_rows(process_.pid(), {address, &byte, 1, 1}) == 1;
  owners_map_.forget();
  return process_.is_writable() && owners_map_.is_writable(address);
}

bool TargetMemory::collect(std::span<Access> /*batch*/, bool may_wait) {
  if (may_wait) thread_.finish();
  return thread_.is_done() && !lost_target_;
}

void TargetMemory::perform_now(std::span<Access> batch) {
  if (lost_target_) return;
  map_.forget();
  reads_.clear();
  bool failed = false;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    Access& access = batch[i];
    if (access.kind == Access::Kind::Expected) continue;
    if (psl::line_of(access.address) == kOwnLine) {
      perform_on_own_line(access);
    } else if (access.kind == Access::Kind::Read) {
      reads_.push_back(&access);
    } else if (access.kind == Access::Kind::Write) {
      i += store_neighbours(batch.subspan(i)) - 1;
      failed |= access.outcome == 0;
    } else if (access.kind == Access::Kind::Commit) {
      access.outcome = static_cast<std::uint8_t>(swap(batch[i - 1], access));
      failed |= access.outcome != static_cast<std::uint8_t>(psl::Commit::Whole);
    } else {
      access.outcome = access.kind == Access::Kind::MayWrite ? may_write(access.address)
                                                             : is_resident(access.address);
      failed |= access.outcome == 0;
    }
  }
  const bool has_read = !reads_.empty();
  read_lines();
  // Reads go by the process's id, so they may have come from its successor. A target may well exit
  // as soon as it has seen the last store, which is no failure.
  if (has_read || failed) check_target();
}

void TargetMemory::perform_on_own_line(Access& access) {
  const std::span<std::byte> bytes =
      std::span(own_line_).subspan(psl::offset_in_line(access.address));
  if (access.kind == Access::Kind::Read) access.bytes = own_line_;
  if (access.kind == Access::Kind::Write) std::ranges::copy(access.data(), bytes.begin());
  access.outcome =
      access.kind == Access::Kind::Commit ? static_cast<std::uint8_t>(psl::Commit::Denied) : 1;
}

bool TargetMemory::may_write(psl::Address address) {
  const bool page_is_writable = map_.is_writable(address);
  if (page_is_writable && !process_.is_writable() && !std::exchange(reported_write_, true)) {
    say(
        fmt::format("the AFU wants to store to {:#x}, but the target is read-only without --write "
                    "(and atomics need --stop-target too)",
                    address));
  }
  return page_is_writable && process_.is_writable();
}

// The kernel copies a part in no promised order, so the last word, where a flag belongs, begins a
// new one. Each part costs as much as a system call, so a concurrent store joins the one before.
void TargetMemory::add_to_store(std::span<std::byte> bytes, bool concurrent) {
  std::byte* const copy = &stored_bytes_[stored_size_];
  std::ranges::copy(bytes, copy);
  stored_size_ += bytes.size();
  const std::size_t head = bytes.size() - std::min<std::size_t>(bytes.size(), 8);
  if (concurrent && !parts_.empty()) {
    parts_.back().iov_len += head;
  } else if (head != 0) {
    parts_.push_back({copy, head});
  }
  parts_.push_back({copy + head, bytes.size() - head});
}

bool TargetMemory::store_parts(psl::Address address) {
  const auto bytes = static_cast<ssize_t>(std::exchange(stored_size_, 0));
  const bool stored = may_write(address) && ::pwritev(process_.memory_file(), parts_.data(),
                                                      static_cast<int>(parts_.size()),
                                                      static_cast<off_t>(address)) == bytes;
  parts_.clear();
  return stored;
}

bool TargetMemory::store(psl::Address address, std::span<std::byte> bytes) {
  add_to_store(bytes, false);
  return store_parts(address);
}

std::size_t TargetMemory::store_neighbours(std::span<Access> accesses) {
  constexpr std::size_t kMostAtOnce = 64;
  psl::Address end = accesses[0].address;
  std::size_t count = 0;
  for (Access& next : accesses) {
    if (next.kind != Access::Kind::Write || next.address != end) break;
    add_to_store(next.data(), next.concurrent != 0 && psl::offset_in_line(end) == 0);
    end += next.size;
    if (++count == kMostAtOnce || end % kHostPageBytes == 0) break;
  }
  const bool stored = store_parts(accesses[0].address);
  for (Access& done : accesses.first(count)) done.outcome = stored;
  return count;
}

psl::Commit TargetMemory::swap(const Access& expected, const Access& desired) {
  if (!remote_cas_) {
    record_error(fmt::format(
        "the AFU uses an atomic (write_c, or a write under a lock) on {:#x}, which is refused: "
        "from outside a process, that is one step only while its threads are stopped; "
        "--stop-target allows that",
        desired.address));
    return psl::Commit::Denied;
  }
  const RemoteCas::Outcome outcome = remote_cas_->swap(expected, desired);
  if (std::string failure = outcome.failure.str(); !failure.empty() && process_.is_there()) {
    record_error(std::move(failure));
  }
  return outcome.commit;
}

bool TargetMemory::is_resident(psl::Address address) {
  const auto page = address / static_cast<psl::Address>(::sysconf(_SC_PAGESIZE));
  std::uint64_t entry = 0;
  return ::pread(process_.open("pagemap").get(), &entry, sizeof entry,
                 static_cast<off_t>(page * sizeof entry)) != sizeof entry ||
         entry >> 63 != 0;
}

// Until two passes agree, so that a flag is not seen without its payload.
void TargetMemory::read_lines() {
  for (int tries = 0; tries < kMostRereads && !reads_.empty(); ++tries) {
    std::size_t unsure = 0;
    for (std::size_t next = 0; next < reads_.size();) {
      const std::size_t whole = read_twice(std::span(reads_).subspan(next));
      if (whole == 0) reads_[next++]->outcome = 0;
      for (std::size_t i = 0; i < whole; ++i) {
        Access* read = reads_[next++];
        read->outcome = 1;
        read->bytes = passes_[whole + i];
        if (passes_[i] != read->bytes) reads_[unsure++] = read;
      }
    }
    reads_.resize(unsure);
  }
}

std::size_t TargetMemory::read_twice(std::span<Access* const> reads) {
  while (!reads.empty()) {
    remote_.clear();
    for (int pass = 0; pass < 2; ++pass) {
      psl::Address end = 1;
      for (const Access* read : reads) {
        // The kernel looks a page up once for each entry.
        if (read->address != end) remote_.push_back({reinterpret_cast<void*>(read->address), 0});
        remote_.back().iov_len += psl::kLineBytes;
        end = read->address + psl::kLineBytes;
      }
    }
    passes_.resize(2 * reads.size());
    const iovec local{passes_.data(), passes_.size() * psl::kLineBytes};
    const ssize_t got =
        ::process_vm_readv(process_.pid(), &local, 1, remote_.data(), remote_.size(), 0);
    const std::size_t lines = static_cast<std::size_t>(std::max<ssize_t>(got, 0)) / psl::kLineBytes;
    if (lines == passes_.size()) break;
    reads = reads.first(lines % reads.size());
  }
  return reads.size();
}

std::size_t TargetMemory::transfer(const psl::Range& range) {
  if (!begin_transfer(range)) return 0;
  if (range.store) return store_rows(range);
  const std::size_t moved = copy_rows(process_.pid(), range);
  return check_target() ? moved : 0;
}

std::size_t TargetMemory::store_rows(const psl::Range& range) {
  map_.forget();
  std::size_t position = 0;
  while (position < range.bytes) {
    const psl::Address address = range.part_at(position).address;
    const std::size_t bytes = std::min(range.row_bytes - position % range.row_bytes,
                                       kHostPageBytes - address % kHostPageBytes);
    if (!store(address, {range.buffer + position, bytes})) break;
    position += bytes;
  }
  return position;
}

bool TargetMemory::check_target() {
  if (process_.is_there()) return true;
  lost_target_ = true;
  record_error(process_.why_gone() + ", in the middle of the AFU's work");
  return false;
}

void TargetMemory::record_error(std::string words) {
  if (troubled_) return;
  trouble_ = std::move(words);
  troubled_ = true;
}

}  // namespace caper::memory

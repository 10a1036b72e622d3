#include "target/target_memory.hpp"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "runtime/error.hpp"
#include "runtime/foreign_copy.hpp"
#include "target/stopper.hpp"

namespace caper::target {
namespace {

using runtime::Access;

constexpr int kMostRereads = 8;
constexpr std::size_t kHostPageBytes = std::size_t{1} << psl::kHostPageShift;

}  // namespace

psl::Reach TargetMemory::perform(std::span<Access> batch) {
  if (lost_target_) return psl::Reach::Gone;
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
    } else if (access.kind == Access::Kind::Commit) {
      access.outcome = static_cast<std::uint8_t>(swap(batch[i - 1], access));
      failed |= access.outcome != static_cast<std::uint8_t>(psl::Commit::Whole);
    } else {
      access.outcome = access.kind == Access::Kind::Write ? store(access.address, access.data())
                       : access.kind == Access::Kind::MayWrite ? may_write(access.address)
                                                               : is_resident(access.address);
      failed |= access.outcome == 0;
    }
  }
  read_lines();
  // Reads go by the process's id, so they may have come from its successor. A target may well exit
  // as soon as it has seen the last store, which is no failure.
  return (reads_.empty() && !failed) || check_target() ? psl::Reach::Here : psl::Reach::Gone;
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
  if (page_is_writable && !process_.is_writable() && !std::exchange(told_of_write_, true)) {
    runtime::say(
        fmt::format("the AFU wants to store to {:#x}, but the target is read-only without --write "
                    "(and atomics need --stop-target too)",
                    address));
  }
  return page_is_writable && process_.is_writable();
}

bool TargetMemory::store(psl::Address address, std::span<std::byte> bytes) {
  // The kernel copies in no promised order, so the last word, where a flag belongs, goes alone.
  const std::size_t head = bytes.size() - std::min<std::size_t>(bytes.size(), 8);
  const std::array parts{iovec{bytes.data(), head}, iovec{&bytes[head], bytes.size() - head}};
  return may_write(address) &&
         ::pwritev(process_.memory_file(), parts.data(), parts.size(),
                   static_cast<off_t>(address)) == static_cast<ssize_t>(bytes.size());
}

psl::Commit TargetMemory::swap(const Access& expected, Access& desired) {
  if (!lending_.may_stop) {
    note_trouble(fmt::format(
        "the AFU uses an atomic (write_c or write_unlock) on {:#x}, which is refused: from outside "
        "a "
        "process, that is one step only while its threads are stopped; --stop-target allows that",
        desired.address));
    return psl::Commit::Denied;
  }
  const Stopper stopped(process_);
  if (!stopped.failure().empty()) {
    if (process_.is_there()) note_trouble(stopped.failure());
    return psl::Commit::Denied;
  }
  map_.forget();
  Access now = expected;
  if (!process_.peek(now.address, now.data())) return psl::Commit::Denied;
  if (now.bytes != expected.bytes) return psl::Commit::Lost;
  return store(desired.address, desired.data()) ? psl::Commit::Whole : psl::Commit::Denied;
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
  read_once(reads_);
  std::vector<Access*> unsure = reads_;
  for (int pass = 0; pass < kMostRereads && !unsure.empty(); ++pass) {
    first_pass_.clear();
    for (const Access* read : unsure) first_pass_.push_back(read->bytes);
    read_once(unsure);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < unsure.size(); ++i) {
      if (unsure[i]->bytes != first_pass_[i]) unsure[kept++] = unsure[i];
    }
    unsure.resize(kept);
  }
}

void TargetMemory::read_once(std::span<Access* const> reads) {
  while (!reads.empty()) {
    local_.clear();
    remote_.clear();
    for (Access* read : reads) {
      local_.push_back({read->bytes.data(), psl::kLineBytes});
      // The kernel looks the page up once for each entry.
      iovec* last = remote_.empty() ? nullptr : &remote_.back();
      if (last != nullptr &&
          reinterpret_cast<psl::Address>(last->iov_base) + last->iov_len == read->address) {
        last->iov_len += psl::kLineBytes;
      } else {
        remote_.push_back({reinterpret_cast<void*>(read->address), psl::kLineBytes});
      }
    }
    const ssize_t got = ::process_vm_readv(process_.pid(), local_.data(), local_.size(),
                                           remote_.data(), remote_.size(), 0);
    const std::size_t whole = static_cast<std::size_t>(std::max<ssize_t>(got, 0)) / psl::kLineBytes;
    for (Access* read : reads.first(whole)) read->outcome = 1;
    if (whole == reads.size()) return;
    reads[whole]->outcome = 0;
    reads = reads.subspan(whole + 1);
  }
}

std::size_t TargetMemory::transfer(const psl::Range& range) {
  if (!begin_transfer(range)) return 0;
  if (range.store) return store_rows(range);
  const std::size_t moved = runtime::copy_rows(process_.pid(), range);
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
  note_trouble(process_.why_gone() + ", in the middle of the AFU's work");
  return false;
}

void TargetMemory::note_trouble(std::string words) {
  if (troubled_) return;
  trouble_ = std::move(words);
  troubled_ = true;
}

}  // namespace caper::target

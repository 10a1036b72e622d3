#include "runtime/batched_memory.hpp"

#include <cstring>
#include <utility>

namespace caper::runtime {
namespace {

using psl::Reach;

constexpr std::size_t kMostHeld = 128;
constexpr std::size_t kMostWanted = 256;
static_assert(kMostHeld + 2 + kMostWanted <= BatchedMemory::kLargestBatch);

Access carrying(Access::Kind kind, psl::Address address, std::span<const std::byte> bytes) {
  Access access{.address = address, .kind = kind, .size = static_cast<std::uint8_t>(bytes.size())};
  std::ranges::copy(bytes, access.bytes.begin());
  return access;
}

Access reading(psl::Address address) {
  return {.address = psl::line_of(address), .size = psl::kLineBytes};
}

}  // namespace

Access::Rows Access::rows() const {
  Rows rows{};
  std::memcpy(&rows, bytes.data(), sizeof rows);
  return rows;
}

void Access::set_rows(const Rows& rows) { std::memcpy(bytes.data(), &rows, sizeof rows); }

BatchedMemory::Entry& BatchedMemory::entry_for(psl::Address address) {
  // Hashed, since a copy's source and destination are often a power of two apart.
  return entries_[(address / psl::kLineBytes * 0x9E37'79B9'7F4A'7C15 >> 40) % kLargestBatch];
}

void BatchedMemory::forget_read(psl::Address address) {
  Entry& entry = entry_for(address);
  if (entry.state == Entry::State::Read) entry.state = Entry::State::Empty;
}

void BatchedMemory::expect(psl::Address address, psl::Intent intent) {
  Entry& entry = entry_for(address);
  entry.line = psl::line_of(address);
  entry.state = Entry::State::Empty;
  if (!entry.listed && wanted_.size() == kMostWanted) return;
  entry.state = intent == psl::Intent::Read ? Entry::State::ReadWanted : Entry::State::ProbeWanted;
  if (!std::exchange(entry.listed, true)) wanted_.push_back(&entry);
}

bool BatchedMemory::read(psl::Address address, std::span<std::byte> into) {
  if (!is_here()) return false;
  Entry& entry = entry_for(address);
  const psl::Line* line = &entry.bytes;
  const bool known = entry.line == psl::line_of(address);
  const bool fetched = known && entry.state == Entry::State::Read;
  if (fetched || (known && entry.state == Entry::State::ReadWanted)) {
    entry.state = Entry::State::Empty;
  }
  if (!fetched) {
    const Access* done = demand(reading(address));
    if (done == nullptr || done->outcome == 0) return false;
    line = &done->bytes;
  }
  std::memcpy(into.data(), &(*line)[psl::offset_in_line(address)], into.size());
  return true;
}

bool BatchedMemory::write(psl::Address address, std::span<const std::byte> from) {
  if (!is_here() || lost_) return false;
  forget_read(address);
  const Access store = carrying(Access::Kind::Write, address, from);
  const Entry& entry = entry_for(address);
  if (entry.line == psl::line_of(address) && entry.state == Entry::State::Writable &&
      held_ < kMostHeld) {
    batch_.push_back(store);
    ++held_;
    return true;
  }
  // One that is late will still land, so the AFU must not send it again.
  const Access* done = demand(store);
  return done != nullptr ? done->outcome != 0 && !lost_ : reach_ == Reach::Away;
}

psl::Commit BatchedMemory::commit(psl::Address address, const std::byte* expected,
                                  std::span<const std::byte> desired) {
  if (!is_here() || lost_) return psl::Commit::Denied;
  forget_read(address);
  batch_.push_back(carrying(Access::Kind::Expected, address, {expected, desired.size()}));
  const Access* done = demand(carrying(Access::Kind::Commit, address, desired));
  if (done != nullptr) return static_cast<psl::Commit>(done->outcome);
  return reach_ == Reach::Away ? psl::Commit::Late : psl::Commit::Denied;
}

psl::Commit BatchedMemory::late_commit() {
  is_here();
  if (!late_outcome_) return reach_ == Reach::Away ? psl::Commit::Late : psl::Commit::Denied;
  reach_ = Reach::Here;
  return std::exchange(late_outcome_, std::nullopt).value_or(psl::Commit::Denied);
}

bool BatchedMemory::permits(psl::Address address, bool store) {
  const Access* done =
      demand(store ? Access{.address = address, .kind = Access::Kind::MayWrite} : reading(address));
  return done != nullptr && done->outcome != 0;
}

bool BatchedMemory::resident(psl::Address address) {
  const Access* done = demand({.address = address, .kind = Access::Kind::Resident});
  return done == nullptr || done->outcome != 0;
}

bool BatchedMemory::flush() {
  if (is_here() && held_ != 0) make_trip();
  return !lost_ && reach_ != Reach::Gone;
}

std::optional<psl::Address> BatchedMemory::take_lost_store() {
  return std::exchange(lost_, std::nullopt);
}

bool BatchedMemory::begin_transfer(const psl::Range& range) {
  const bool nothing_lost = flush();
  if (!range.store) return reach_ == Reach::Here;
  for (Entry& entry : entries_) {
    if (entry.state == Entry::State::Read) entry.state = Entry::State::Empty;
  }
  return nothing_lost && reach_ == Reach::Here;
}

bool BatchedMemory::is_here() {
  if (under_way_) [[unlikely]] {
    reach_ = resume(batch_);
    if (reach_ != Reach::Away) conclude(true);
  }
  return reach_ == Reach::Here;
}

const Access* BatchedMemory::demand(const Access& access) {
  if (!is_here()) return nullptr;
  batch_.push_back(access);
  make_trip();
  return reach_ == Reach::Here ? &answer_ : nullptr;
}

void BatchedMemory::make_trip() {
  demanded_end_ = batch_.size();
  for (Entry* entry : wanted_) {
    entry->listed = false;
    if (entry->state == Entry::State::ReadWanted) batch_.push_back(reading(entry->line));
    if (entry->state == Entry::State::ProbeWanted) {
      batch_.push_back({.address = entry->line, .kind = Access::Kind::MayWrite});
    }
  }
  wanted_.clear();
  reach_ = perform(batch_);
  under_way_ = reach_ == Reach::Away;
  if (!under_way_) conclude(false);
}

void BatchedMemory::conclude(bool late) {
  const std::span<const Access> batch = batch_;
  if (reach_ == Reach::Here) {
    answer_ = batch[demanded_end_ - 1];
    // The AFU has been told that these stores are done.
    for (const Access& store : batch.first(late ? demanded_end_ : held_)) {
      const bool stores =
          store.kind == Access::Kind::Write || store.kind == Access::Kind::WriteRows;
      if (stores && store.outcome == 0 && !lost_) lost_ = store.address;
    }
    if (late && answer_.kind == Access::Kind::Commit) {
      // Nothing else may pass the commit before the model has learnt how it went.
      late_outcome_ = static_cast<psl::Commit>(answer_.outcome);
      reach_ = Reach::Away;
    }
  }
  for (const Access& ahead : batch.subspan(demanded_end_)) {
    Entry& entry = entry_for(ahead.address);
    // Another command for the line may have been issued since a late batch left.
    if (late || reach_ != Reach::Here || ahead.outcome == 0) {
      entry.state = Entry::State::Empty;
    } else if (ahead.kind == Access::Kind::Read) {
      entry.state = Entry::State::Read;
      entry.bytes = ahead.bytes;
    } else {
      entry.state = Entry::State::Writable;
    }
  }
  batch_.clear();
  held_ = 0;
  under_way_ = false;
}

}  // namespace caper::runtime

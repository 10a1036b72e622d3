#include "host/memory/batched_memory.hpp"

#include <cstring>
#include <utility>

namespace caper::memory {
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

/// Hashed by page, since streams are often a power of two apart.
std::uint64_t set_of(psl::Address address) {
  return address / psl::kLineBytes +
         ((address >> psl::kHostPageShift) * 0x9E37'79B9'7F4A'7C15 >> 48);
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

BatchedMemory::Entry* BatchedMemory::find(psl::Address address, Entry::State state) {
  Table::Way* way = entries_.find(set_of(address), psl::line_of(address));
  return way != nullptr && way->payload.state == state ? &way->payload : nullptr;
}

void BatchedMemory::forget_read(psl::Address address) {
  if (Entry* entry = find(address, Entry::State::Read)) entry->state = Entry::State::Empty;
}

void BatchedMemory::expect(psl::Address address, psl::Intent intent) {
  Table::Way* way = entries_.find(set_of(address), psl::line_of(address));
  if (way == nullptr) way = &entries_.use(entries_.victim(set_of(address), Table::kFree));
  way->key = psl::line_of(address);
  Entry& entry = way->payload;
  entry.state = Entry::State::Empty;
  if (!entry.listed && wanted_.size() == kMostWanted) return;
  entry.state = intent == psl::Intent::Read ? Entry::State::ReadWanted : Entry::State::ProbeWanted;
  if (!std::exchange(entry.listed, true)) wanted_.push_back(way);
}

bool BatchedMemory::read(psl::Address address, std::span<std::byte> into) {
  if (!is_here()) return false;
  const psl::Line* line = nullptr;
  if (Entry* fetched = find(address, Entry::State::Read)) {
    fetched->state = Entry::State::Empty;
    line = &fetched->bytes;
  } else {
    if (Entry* wanted = find(address, Entry::State::ReadWanted))
      wanted->state = Entry::State::Empty;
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
  if (held_ < kMostHeld && find(address, Entry::State::Writable) != nullptr) {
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
  if (const Access* done = late_answer()) return static_cast<psl::Commit>(done->outcome);
  return reach_ == Reach::Away ? psl::Commit::Late : psl::Commit::Denied;
}

const Access* BatchedMemory::late_answer() {
  is_here();
  if (!std::exchange(has_late_answer_, false)) return nullptr;
  reach_ = Reach::Here;
  return &answer_;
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
  for (Table::Way& way : entries_.all()) {
    if (way.payload.state == Entry::State::Read) way.payload.state = Entry::State::Empty;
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
  for (Table::Way* way : wanted_) {
    way->payload.listed = false;
    if (way->payload.state == Entry::State::ReadWanted) batch_.push_back(reading(way->key));
    if (way->payload.state == Entry::State::ProbeWanted) {
      batch_.push_back({.address = way->key, .kind = Access::Kind::MayWrite});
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
      if (store.kind == Access::Kind::Write && store.outcome == 0 && !lost_) lost_ = store.address;
    }
    has_late_answer_ =
        late && (answer_.kind == Access::Kind::Commit || answer_.kind == Access::Kind::WriteRows);
    if (has_late_answer_) reach_ = Reach::Away;
  }
  // Another command for the line may have been issued since a late batch left.
  const bool usable = !late && reach_ == Reach::Here;
  for (const Access& ahead : batch.subspan(usable ? demanded_end_ : batch.size())) {
    const bool is_read = ahead.kind == Access::Kind::Read;
    Entry* entry =
        find(ahead.address, is_read ? Entry::State::ReadWanted : Entry::State::ProbeWanted);
    if (entry == nullptr || ahead.outcome == 0) continue;
    entry->state = is_read ? Entry::State::Read : Entry::State::Writable;
    if (is_read) entry->bytes = ahead.bytes;
  }
  batch_.clear();
  held_ = 0;
  under_way_ = false;
}

}  // namespace caper::memory

#include "host/memory/batched_memory.hpp"

#include <cstring>
#include <utility>

namespace caper::memory {
namespace {

using psl::Reach;

constexpr std::size_t kMostHeld = 128;
constexpr std::size_t kMostWanted = 256;
constexpr std::size_t kMostAhead = 96;
static_assert(kMostAhead + kMostHeld + 2 + kMostWanted <= BatchedMemory::kLargestBatch);

void fill(Access& access, Access::Kind kind, psl::Address address,
          std::span<const std::byte> bytes) {
  access.address = address;
  access.kind = kind;
  access.size = static_cast<std::uint8_t>(bytes.size());
  std::ranges::copy(bytes, access.bytes.begin());
}

Access carrying(Access::Kind kind, psl::Address address, std::span<const std::byte> bytes) {
  Access access;
  fill(access, kind, address, bytes);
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

BatchedMemory::Entry* BatchedMemory::find(psl::Address address) {
  Table::Way* way = entries_.find(set_of(address), psl::line_of(address));
  return way != nullptr ? &way->payload : nullptr;
}

bool BatchedMemory::is_ready(const Entry* entry, psl::Intent intent) {
  if (entry == nullptr || entry->intent != intent) return false;
  if (entry->state == Entry::State::Ready) return true;
  if (entry->state == Entry::State::Empty) return false;
  trip_size_.note_late();
  if (entry->state == Entry::State::Sent) end_trip_ahead(true);
  return entry->state == Entry::State::Ready;
}

// One that is only wanted will be made after the store.
void BatchedMemory::forget_read(Entry* entry) {
  if (entry != nullptr && entry->intent == psl::Intent::Read &&
      entry->state != Entry::State::Wanted) {
    entry->state = Entry::State::Empty;
  }
}

void BatchedMemory::expect(psl::Address address, psl::Intent intent) {
  Table::Way* way = entries_.find(set_of(address), psl::line_of(address));
  if (way == nullptr) way = &entries_.use(entries_.victim(set_of(address), Table::kFree));
  way->key = psl::line_of(address);
  Entry& entry = way->payload;
  entry.state = Entry::State::Empty;
  if (!entry.listed && wanted_.size() == kMostWanted) return;
  entry.state = Entry::State::Wanted;
  entry.intent = intent;
  if (!std::exchange(entry.listed, true)) wanted_.push_back(way);
  if (wanted_.size() >= trip_size_.lines()) {
    start_trip_ahead();
  } else if (sent_ != 0 && wanted_.size() + 1 == trip_size_.lines()) {
    prefetch_for_next_trip(sent_);
  }
}

bool BatchedMemory::read(psl::Address address, std::span<std::byte> into) {
  if (!is_here()) return false;
  const psl::Line* line = nullptr;
  if (Table::Way* way = entries_.find(set_of(address), psl::line_of(address));
      way != nullptr && way->payload.intent == psl::Intent::Read) {
    if (is_ready(&way->payload, psl::Intent::Read)) line = &lines_[entries_.number_of(*way)];
    way->payload.state = Entry::State::Empty;
  }
  if (line == nullptr) {
    const Access* done = demand(reading(address));
    if (done == nullptr || done->outcome == 0) return false;
    line = &done->bytes;
  }
  std::memcpy(into.data(), &(*line)[psl::offset_in_line(address)], into.size());
  return true;
}

bool BatchedMemory::write(psl::Address address, std::span<const std::byte> from) {
  if (!is_here()) return false;
  Entry* entry = find(address);
  const bool is_writable = is_ready(entry, psl::Intent::Write);
  if (lost_) return false;
  forget_read(entry);
  if (held_ < kMostHeld && is_writable) {
    Access& store = batch_.emplace_back(blank_);
    fill(store, Access::Kind::Write, address, from);
    // Its probe left before any store that is still held was made.
    store.concurrent = 1;
    ++held_;
    return true;
  }
  // One that is late will still land, so the AFU must not send it again.
  const Access* done = demand(carrying(Access::Kind::Write, address, from));
  return done != nullptr ? done->outcome != 0 && !lost_ : reach_ == Reach::Away;
}

psl::Commit BatchedMemory::commit(psl::Address address, const std::byte* expected,
                                  std::span<const std::byte> desired) {
  if (!is_here() || lost_) return psl::Commit::Denied;
  forget_read(find(address));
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
  if (is_here() && permits_at_once(address, store)) return true;
  const Access* done =
      demand(store ? Access{.address = address, .kind = Access::Kind::MayWrite} : reading(address));
  return done != nullptr && done->outcome != 0;
}

bool BatchedMemory::resident(psl::Address address) {
  const Access* done = demand({.address = address, .kind = Access::Kind::Resident});
  return done == nullptr || done->outcome != 0;
}

bool BatchedMemory::flush() {
  if (is_here() && (held_ != 0 || (sent_ != 0 && !end_trip_ahead(true)))) make_trip();
  return !lost_ && reach_ != Reach::Gone;
}

std::optional<psl::Address> BatchedMemory::take_lost_store() {
  return std::exchange(lost_, std::nullopt);
}

bool BatchedMemory::begin_transfer(const psl::Range& range) {
  const bool nothing_lost = flush();
  if (!range.store) return reach_ == Reach::Here;
  for (Table::Way& way : entries_.all()) forget_read(&way.payload);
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

void BatchedMemory::add_wanted() {
  std::optional<std::size_t> probe;
  for (Table::Way* way : wanted_) {
    Entry& entry = way->payload;
    entry.listed = false;
    if (entry.state != Entry::State::Wanted) continue;
    std::size_t place = batch_.size();
    if (entry.intent == psl::Intent::Read) {
      Access& access = batch_.emplace_back(blank_);
      access.address = way->key;
      access.size = psl::kLineBytes;
    } else if (probe && (batch_[*probe].address ^ way->key) >> psl::kHostPageShift == 0) {
      place = *probe;
    } else {
      probe = place;
      batch_.push_back({.address = way->key, .kind = Access::Kind::MayWrite});
    }
    entry.state = Entry::State::Sent;
    entry.access = static_cast<std::uint16_t>(place);
    awaited_.push_back(way);
  }
  wanted_.clear();
}

void BatchedMemory::start_trip_ahead() {
  if (reach_ != Reach::Here || (sent_ != 0 && !end_trip_ahead(false)) ||
      held_ + wanted_.size() > kMostAhead || !may_send_ahead()) {
    return;
  }
  add_wanted();
  trip_size_.note_trip();
  sent_ = batch_.size();
  held_ = 0;
  if (sent_ != 0) send_ahead(batch_);
}

bool BatchedMemory::end_trip_ahead(bool may_wait) {
  if (!collect(std::span(batch_).first(sent_), may_wait)) return false;
  note_lost_stores(sent_);
  fill_entries(true);
  batch_.erase(batch_.begin(), batch_.begin() + static_cast<std::ptrdiff_t>(sent_));
  sent_ = 0;
  return true;
}

void BatchedMemory::make_trip() {
  demanded_end_ = batch_.size();
  add_wanted();
  reach_ = perform(batch_, sent_);
  under_way_ = reach_ == Reach::Away;
  if (!under_way_) conclude(false);
}

void BatchedMemory::conclude(bool late) {
  if (reach_ == Reach::Here) {
    answer_ = batch_[demanded_end_ - 1];
    note_lost_stores(late ? demanded_end_ : sent_ + held_);
    has_late_answer_ =
        late && (answer_.kind == Access::Kind::Commit || answer_.kind == Access::Kind::WriteRows);
    if (has_late_answer_) reach_ = Reach::Away;
  }
  // What a late batch has read may be far older than the answer that it would go into.
  fill_entries(!late && reach_ == Reach::Here);
  batch_.clear();
  sent_ = held_ = 0;
  under_way_ = false;
}

// The AFU has been told that these stores are done.
void BatchedMemory::note_lost_stores(std::size_t count) {
  for (const Access& store : std::span(batch_).first(count)) {
    if (store.kind == Access::Kind::Write && store.outcome == 0 && !lost_) lost_ = store.address;
  }
}

void BatchedMemory::fill_entries(bool usable) {
  for (Table::Way* way : awaited_) {
    Entry* entry = &way->payload;
    // A command for the line has been issued, or a store made, since the trip left.
    if (entry->state != Entry::State::Sent) continue;
    const Access& access = batch_[entry->access];
    entry->state = usable && access.outcome != 0 ? Entry::State::Ready : Entry::State::Empty;
    if (entry->intent == psl::Intent::Read) lines_[entries_.number_of(*way)] = access.bytes;
  }
  awaited_.clear();
}

}  // namespace caper::memory

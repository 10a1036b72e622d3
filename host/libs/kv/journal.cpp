#include "host/libs/kv/journal.hpp"

#include <fmt/core.h>

namespace caper::kv::detail {
namespace {

/// Keys are any bytes, and a message is one line.
std::string quoted(std::string_view key) {
  constexpr std::size_t kMostShown = 100;
  std::string text = "\"";
  for (const char byte : key.substr(0, kMostShown)) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    text += is_plain ? std::string(1, byte)
                     : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
  return text + (key.size() > kMostShown ? "\"..." : "\"");
}

}  // namespace

Journal::Journal(Device& device, Contents& contents, std::uint32_t segment_blocks)
    : contents_(contents), log_(device, segment_blocks) {
  replay(log_, contents_);
  log_.begin_writing();
}

Journal::~Journal() {
  try {
    if (!failure_ && commits_ != 0) log_.sync_headers();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no worse than a crash, which is safe.
  }
}

void Journal::write(std::span<Change> changes, std::span<PreparedChange> prepared) {
  Write own{changes, prepared};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&own);
  group_done_.wait(lock, [&] { return own.done || !has_leader_; });
  if (!own.done) {
    const std::vector<Write*> group = std::exchange(waiting_, {});
    has_leader_ = true;
    lock.unlock();
    commit_as_leader(group);
    lock.lock();
    for (Write* write : group) write->done = true;
    has_leader_ = false;
    group_done_.notify_all();
  }
  if (own.error) std::rethrow_exception(own.error);
}

void Journal::commit_as_leader(Group group) noexcept {
  try {
    if (failure_) std::rethrow_exception(failure_);
    write_group(group);
  } catch (...) {
    if (failure_ || group.size() == 1) {
      for (Write* write : group) write->error = std::current_exception();
      return;
    }
    // Nothing has been written, and the others may fit where a large one doesn't.
    for (Write* const& write : group) commit_as_leader({&write, 1});
  }
}

void Journal::write_group(Group group) {
  const SpaceNeeded needed = space_needed_by(group);
  if (!needed.puts && !needed.clears && needed.erased.empty()) return;
  const std::uint64_t bytes = needed.bytes;
  const std::uint64_t spare = make_room(needed);

  // The first step of compaction shares the flush.
  const std::uint64_t dead_before = policy().dead_bytes();
  const std::uint64_t step = policy().compaction_is_due()
                                 ? std::clamp(2 * CompactionPolicy::kPace * bytes,
                                              log_.segment_bytes(), policy().step_bytes())
                                 : 0;
  LiveRecords live_records = live_records_of(step);
  if (!has_room(bytes + live_records.records.size(), spare)) live_records = live_records_of(0);
  const std::uint64_t passed = live_records.start - log_.start();
  commit(live_records, group);

  const std::uint64_t dead = policy().dead_bytes() + passed - live_records.records.size();
  const std::uint64_t debt = CompactionPolicy::kPace * (bytes + dead - std::min(dead, dead_before));
  try {
    guarded([&] {
      log_.write_header();
      keep_compact(debt - std::min(debt, std::max(passed, policy().step_bytes())));
    });
  } catch (...) {  // NOLINT(bugprone-empty-catch): these writes are safe, so the next reports it.
  }
}

Journal::SpaceNeeded Journal::space_needed_by(Group group) const {
  SpaceNeeded needed;
  for (const Write* write : group) {
    for (const PreparedChange* prepared = write->prepared.data();
         Change & change : write->changes) {
      needed.bytes += record_bytes(header_of(change));
      needed.puts |= change.kind == Change::Kind::Put;
      needed.clears |= change.kind == Change::Kind::Clear;
      if (change.kind == Change::Kind::Erase) {
        const Node* node = contents_.index.find(prepared->hash, change.key);
        change.existed = node != nullptr;
        if (node != nullptr) needed.erased.push_back(node);
      }
      ++prepared;
    }
  }
  return needed;
}

CompactionPolicy Journal::policy() const {
  return {log_, contents_.data_bytes() + contents_.index.count() * sizeof(RecordHeader)};
}

LiveRecords Journal::live_records_of(std::uint64_t bytes) try {
  return find_live_records(log_, contents_.index, bytes);
} catch (const CorruptionError&) {
  // The log can't be compacted past that, so it must not grow.
  failure_ = std::current_exception();
  throw;
}

bool Journal::has_room(std::uint64_t bytes, std::uint64_t spare) try {
  log_.make_room(bytes, spare, policy().growth());
  return true;
} catch (const DiskFullError&) {
  return false;
}

std::uint64_t Journal::make_room(const SpaceNeeded& needed) {
  const std::uint64_t spare = needed.puts     ? policy().spare_after_puts()
                              : needed.clears ? 0
                                              : policy().spare_after_erasures();
  const auto has_room_after_sync = [&] {
    guarded([this] { log_.sync_headers(); });
    return has_room(needed.bytes, spare);
  };
  if (has_room(needed.bytes, spare) || has_room_after_sync()) return spare;

  // A pass may rewrite the whole log, so it has to be worth that.
  lasting_dead_bytes_ = std::min(lasting_dead_bytes_, policy().dead_bytes());
  const std::uint64_t worth =
      std::max(needed.bytes, needed.puts ? policy().full_pass_threshold() : 0);
  const Node* obstacle = nullptr;
  if (policy().dead_bytes() - lasting_dead_bytes_ >= worth) {
    const Position end = log_.end();
    while (log_.start() < end && compact_a_step(&obstacle)) {
      if (has_room_after_sync()) return spare;
    }
    if (obstacle == nullptr) lasting_dead_bytes_ = policy().dead_bytes();
  }

  // Erasing what compaction has no room to move may use all but the segment that a clear needs.
  const bool removes_it = !needed.puts && std::ranges::count(needed.erased, obstacle) != 0;
  try {
    log_.make_room(needed.bytes, removes_it ? 1 : spare, 0);
    return spare;
  } catch (const DiskFullError& error) {
    if (obstacle == nullptr) throw;
    throw DiskFullError(error.context(),
                        fmt::format("{}; compaction has no room to move the {} bytes of the key "
                                    "{}, so erase that one first",
                                    error.cause(), obstacle->value_size, quoted(key_of(*obstacle))),
                        error.code());
  }
}

Position Journal::make_durable(const LiveRecords& live_records, Group group) try {
  Position start = live_records.start;
  const Position moved_to = log_.append(live_records.records);
  for (const Write* write : group) {
    for (const PreparedChange* prepared = write->prepared.data();
         const Change& change : write->changes) {
      const RecordHeader header = header_of(change);
      const Position at = log_.append(text_of(header));
      log_.append(change.key.substr(0, header.key_size));
      log_.append(change.value.substr(0, header.value_size));
      if (prepared->node) prepared->node->host_word = at;
      if (change.kind == Change::Kind::Clear) start = at;
      ++prepared;
    }
  }
  log_.commit(start);
  return moved_to;
} catch (const IoError& error) {
  try {
    log_.roll_back();
  } catch (const IoError&) {
    throw IoError(error.context(),
                  error.cause() + "; the write that met this may yet be found in the file",
                  error.code());
  }
  throw;
}

void Journal::commit(const LiveRecords& live_records, Group group) {
  guarded([&] {
    const Position moved_to = make_durable(live_records, group);
    ++commits_;

    const std::lock_guard lock(contents_.mutex);
    for (const auto& [node, offset] : live_records.offsets)
      publish(node->host_word, moved_to + offset);
    for (const Write* write : group) contents_.apply(write->changes, write->prepared);
  });
}

bool Journal::compact_a_step(const Node** obstacle) {
  const LiveRecords live_records = live_records_of(policy().step_bytes());
  if (live_records.start == log_.start()) return false;
  if (!has_room(live_records.records.size(), live_records.records.empty() ? 0 : 1)) {
    // The last, as only that one can reach far beyond the step.
    if (obstacle != nullptr && !live_records.offsets.empty())
      *obstacle = live_records.offsets.back().first;
    return false;
  }
  commit(live_records, {});
  guarded([this] { log_.write_header(); });
  return true;
}

void Journal::keep_compact(std::uint64_t debt) {
  const auto trim = [this] {
    log_.trim(policy().spare_after_puts() + policy().growth(), policy().growth());
  };
  for (const Position paid = log_.start() + debt;
       log_.start() < paid && policy().compaction_is_due() && compact_a_step();) {
    trim();
  }
  // Each pass moves the log to the lowest segments that are free. A record as large as all the rest
  // may take it three.
  constexpr int kMostPasses = 4;
  Position end = 0;
  for (int passes = 0; trim(), policy().file_is_too_long();) {
    log_.sync_headers();
    trim();
    if (log_.start() >= end) {
      end = log_.end();
      ++passes;
    }
    if (passes > kMostPasses || !policy().file_is_too_long() || !compact_a_step()) break;
  }
}

}  // namespace caper::kv::detail

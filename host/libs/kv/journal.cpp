#include "host/libs/kv/journal.hpp"

#include <fmt/core.h>

#include "host/libs/kv/replay.hpp"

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
  log_.take_over();
}

Journal::~Journal() {
  try {
    if (!failure_ && commits_ != 0) log_.settle();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no worse than a crash, which is safe.
  }
}

void Journal::write(std::span<Change> changes, std::span<Prepared> prepared) {
  Write own{changes, prepared};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&own);
  turn_.wait(lock, [&] { return own.done || !has_leader_; });
  if (!own.done) {
    const std::vector<Write*> group = std::exchange(waiting_, {});
    has_leader_ = true;
    lock.unlock();
    lead(group);
    lock.lock();
    for (Write* write : group) write->done = true;
    has_leader_ = false;
    turn_.notify_all();
  }
  if (own.error) std::rethrow_exception(own.error);
}

void Journal::lead(Group group) noexcept {
  try {
    if (failure_) std::rethrow_exception(failure_);
    write_group(group);
  } catch (...) {
    if (failure_ || group.size() == 1) {
      for (Write* write : group) write->error = std::current_exception();
      return;
    }
    // Nothing has been written, and the others may fit where a large one doesn't.
    for (Write* const& write : group) lead({&write, 1});
  }
}

void Journal::write_group(Group group) {
  const Demand demand = demand_of(group);
  if (!demand.puts && !demand.clears && demand.erased.empty()) return;
  const std::uint64_t bytes = demand.bytes;
  const std::uint64_t spare = make_room(demand);

  // The first step of compaction shares the flush.
  const std::uint64_t dead_before = plan().dead_bytes();
  const std::uint64_t step =
      plan().compaction_is_due()
          ? std::clamp(2 * SpacePlan::kPace * bytes, log_.segment_bytes(), plan().step_bytes())
          : 0;
  LiveRecords live_records = live_records_of(step);
  if (!has_room(bytes + live_records.records.size(), spare)) live_records = live_records_of(0);
  const std::uint64_t passed = live_records.start - log_.start();
  commit(live_records, group);

  const std::uint64_t dead = plan().dead_bytes() + passed - live_records.records.size();
  const std::uint64_t debt = SpacePlan::kPace * (bytes + dead - std::min(dead, dead_before));
  try {
    guarded([&] {
      log_.write_header();
      keep_compact(debt - std::min(debt, std::max(passed, plan().step_bytes())));
    });
  } catch (...) {  // NOLINT(bugprone-empty-catch): these writes are safe, so the next reports it.
  }
}

Journal::Demand Journal::demand_of(Group group) const {
  Demand demand;
  for (const Write* write : group) {
    for (const Prepared* prepared = write->prepared.data(); Change & change : write->changes) {
      demand.bytes += record_bytes(header_of(change));
      demand.puts |= change.kind == Change::Kind::Put;
      demand.clears |= change.kind == Change::Kind::Clear;
      if (change.kind == Change::Kind::Erase) {
        const Node* node = contents_.index.find(prepared->hash, change.key);
        change.existed = node != nullptr;
        if (node != nullptr) demand.erased.push_back(node);
      }
      ++prepared;
    }
  }
  return demand;
}

SpacePlan Journal::plan() const {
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
  log_.make_room(bytes, spare, plan().growth());
  return true;
} catch (const DiskFullError&) {
  return false;
}

std::uint64_t Journal::make_room(const Demand& demand) {
  const std::uint64_t spare = demand.puts     ? plan().spare_after_puts()
                              : demand.clears ? 0
                                              : plan().spare_after_erasures();
  const auto has_room_once_settled = [&] {
    guarded([this] { log_.settle(); });
    return has_room(demand.bytes, spare);
  };
  if (has_room(demand.bytes, spare) || has_room_once_settled()) return spare;

  // A pass may rewrite the whole log, so it has to be worth that.
  lasting_dead_bytes_ = std::min(lasting_dead_bytes_, plan().dead_bytes());
  const std::uint64_t worth = std::max(demand.bytes, demand.puts ? plan().worth_a_pass() : 0);
  const Node* obstacle = nullptr;
  if (plan().dead_bytes() - lasting_dead_bytes_ >= worth) {
    const Position end = log_.end();
    while (log_.start() < end && compact_a_step(&obstacle)) {
      if (has_room_once_settled()) return spare;
    }
    if (obstacle == nullptr) lasting_dead_bytes_ = plan().dead_bytes();
  }

  // Erasing what compaction has no room to move may use all but the segment that a clear needs.
  const bool removes_it = !demand.puts && std::ranges::count(demand.erased, obstacle) != 0;
  try {
    log_.make_room(demand.bytes, removes_it ? 1 : spare, 0);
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
    for (const Prepared* prepared = write->prepared.data(); const Change& change : write->changes) {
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
  const LiveRecords live_records = live_records_of(plan().step_bytes());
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
    log_.trim(plan().spare_after_puts() + plan().growth(), plan().growth());
  };
  for (const Position paid = log_.start() + debt;
       log_.start() < paid && plan().compaction_is_due() && compact_a_step();) {
    trim();
  }
  // Each pass moves the log to the lowest segments that are free. A record as large as all the rest
  // may take it three.
  constexpr int kMostPasses = 4;
  Position end = 0;
  for (int passes = 0; trim(), plan().file_is_too_long();) {
    log_.settle();
    trim();
    if (log_.start() >= end) {
      end = log_.end();
      ++passes;
    }
    if (passes > kMostPasses || !plan().file_is_too_long() || !compact_a_step()) break;
  }
}

}  // namespace caper::kv::detail

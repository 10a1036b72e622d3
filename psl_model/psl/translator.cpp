#include "psl/translator.hpp"

namespace caper::psl {
namespace {

constexpr std::size_t kTranslationWays = 4;

}  // namespace

Translator::Translator(SharedParts& shared)
    : shared_(shared),
      walk_cycles_(shared.parameters.cycles(shared.parameters.walk_ns)),
      fault_cycles_(shared.parameters.cycles(shared.parameters.fault_ns)),
      pages_(shared.parameters.page_kib),
      erat_(shared.parameters.erat_entries, kTranslationWays),
      tlb_(shared.parameters.tlb_entries, kTranslationWays) {}

void Translator::attach() {
  flushing_ = {};
  pages_.clear();
  erat_.clear();
  tlb_.clear();
  strict_free_ = walker_free_ = failure_known_ = 0;
  forget_permissions();
  const Attachment& program = shared_.attachment;
  if (program.prefault != Prefault::None && program.memory->permits(program.wed, false)) {
    const Placement placement = pages_.add(program.wed);
    tlb_.replace(placement.page_index, placement.page, 0);
  }
}

void Translator::translate(Transaction& transaction, Cycle now) {
  const Command& command = transaction.command;
  const bool ordered = mode_of(command.ordering).in_issue_order;
  Cycle ready = ordered ? std::max(now, strict_free_) : now;
  if (transaction.kind->action == Action::Restart) [[unlikely]] {
    flushing_.restart(command);
    last_restart_ = transaction;
    ready = std::max(ready, failure_known_);
  } else if (flushing_.covers(command, transaction.kind->has_address())) [[unlikely]] {
    transaction.response = Response::Flushed;
    ready = std::max(ready, failure_known_);
  } else if (transaction.kind->has_address()) {
    ready = look_up(transaction, ready);
  }
  if (ordered) strict_free_ = ready;
  transaction.ready = ready;
  shared_.statistics.translation_stalls += ready - now;
}

Cycle Translator::look_up(Transaction& transaction, Cycle start) {
  const std::uint64_t host_page = transaction.command.address >> kHostPageShift;
  // Hashed, since a copy's source and destination are often a power of two apart.
  Memo& memo = memos_[(host_page * 0x9E37'79B9'7F4A'7C15 >> 32) % memos_.size()];
  if (memo.host_page != host_page || memo.epoch != epoch_ ||
      (transaction.writes() && !memo.writable)) [[unlikely]] {
    return discover(transaction, memo, start);
  }
  return search(transaction, memo.placement, start, false);
}

[[gnu::noinline]] Cycle Translator::discover(Transaction& transaction, Memo& memo, Cycle start) {
  const Address address = transaction.command.address;
  const Mode mode = mode_of(transaction.command.ordering);
  const std::optional<Placement> known = pages_.find(address);
  // Before permits(), which brings the page in.
  const bool absent = !known && is_absent(address);
  const bool out_of_reach = (absent && !mode.interrupts_os) || (!known && !mode.walks_tables);
  if (out_of_reach || !shared_.attachment.memory->permits(address, transaction.writes())) {
    return give_up(transaction, Response::Aerror, start);
  }
  memo = {.host_page = address >> kHostPageShift,
          .epoch = epoch_,
          .writable = transaction.writes(),
          .placement = known ? *known : pages_.add(address)};
  return search(transaction, memo.placement, start, absent);
}

bool Translator::is_absent(Address address) {
  const Residency resident = shared_.parameters.resident;
  if (resident == Residency::All || shared_.attachment.prefault == Prefault::All) return false;
  if (resident == Residency::Touched) return true;
  shared_.bursts.note_race();
  return !shared_.attachment.memory->resident(address);
}

Cycle Translator::search(Transaction& transaction, const Placement& placement, Cycle start,
                         bool absent) {
  if (shared_.chaos.puts_off_translation()) [[unlikely]] {
    return give_up(transaction, Response::Paged, start);
  }
  transaction.frame = placement.frame;
  const Cycle ready =
      fill_erat(placement, start, absent, mode_of(transaction.command.ordering).walks_tables);
  return ready != kNever ? ready : give_up(transaction, Response::Aerror, start);
}

Cycle Translator::time_translation(Address address, Cycle now) {
  const std::optional<Placement> known = pages_.find(address);
  const bool absent = !known && is_absent(address);
  return strict_free_ = fill_erat(known ? *known : pages_.add(address), std::max(now, strict_free_),
                                  absent, true);
}

Cycle Translator::fill_erat(const Placement& placement, Cycle start, bool absent, bool may_walk) {
  if (const auto* entry = erat_.find(placement.page_index, placement.page)) [[likely]] {
    return std::max(start, entry->payload);
  }
  Cycle ready = start + shared_.parameters.erat_miss_cycles;
  if (const auto* entry = tlb_.find(placement.page_index, placement.page)) {
    ready = std::max(ready, entry->payload);
  } else if (may_walk) {
    ready = walk(ready, absent);
    tlb_.replace(placement.page_index, placement.page, ready);
  } else {
    return kNever;
  }
  ++shared_.statistics.erat_misses;
  erat_.replace(placement.page_index, placement.page, ready);
  return ready;
}

Cycle Translator::walk(Cycle start, bool faults) {
  ++shared_.statistics.tlb_misses;
  shared_.statistics.page_faults += faults;
  // Under chaos a fault may be quick, which keeps such runs short.
  const auto fault_time = [this] {
    return shared_.chaos.does(ChaosKind::Delays) ? shared_.chaos.extra_delay() : fault_cycles_;
  };
  return walker_free_ = std::max(start, walker_free_) + walk_cycles_ + (faults ? fault_time() : 0);
}

[[gnu::noinline]] Cycle Translator::give_up(Transaction& transaction, Response cause, Cycle start) {
  const Mode mode = mode_of(transaction.command.ordering);
  fail(transaction, cause, flushing_);
  ++shared_.statistics.erat_misses;
  Cycle ready = start + shared_.parameters.erat_miss_cycles;
  if (mode.walks_tables) {
    ready = walk(ready, mode.interrupts_os);
  } else {
    ++shared_.statistics.tlb_misses;
  }
  if (mode.flushes != Flushes::Nothing) failure_known_ = ready;
  return ready;
}

[[gnu::noinline]] void Translator::fail_late(Transaction& transaction, Response cause,
                                             std::span<Transaction> all) {
  forget_permissions();
  Flushing caused;
  fail(transaction, cause, caused);
  // A restart that is already on its way ends this flushing, as it would have ended an early one.
  Flushing left = caused;
  if (last_restart_.serial > transaction.serial) left.restart(last_restart_.command);
  if (left.active()) flushing_.fail(transaction.command, cause);
  for (Transaction& other : all) {
    if (other.stage <= Stage::Conclude && other.response == Response::Done &&
        other.serial > transaction.serial &&
        (left.active() || other.serial < last_restart_.serial) &&
        other.kind->action != Action::Restart &&
        caused.covers(other.command, other.kind->has_address())) {
      other.response = Response::Flushed;
    }
  }
}

void Translator::fail(Transaction& transaction, Response cause, Flushing& flushing) {
  transaction.response = flushing.fail(transaction.command, cause);
  const Mode mode = mode_of(transaction.command.ordering);
  if (mode.flushes != Flushes::Nothing) last_failure_ = transaction;
  transaction.tells_program = cause == Response::Aerror && mode.interrupts_os;
}

}  // namespace caper::psl

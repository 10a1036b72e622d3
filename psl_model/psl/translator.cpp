#include "psl/translator.hpp"

namespace caper::psl {

Translations::Translations(const Parameters& parameters)
    : erat(parameters.erat_entries), tlb(parameters.tlb_entries) {}

void Translations::forget(unsigned handle) {
  erat.forget(handle);
  tlb.forget(handle);
}

void Translations::clear() {
  erat.clear();
  tlb.clear();
  walker_free = 0;
}

Translator::Translator(SharedParts& shared, Translations& translations, const Attachment& program)
    : shared_(shared),
      translations_(translations),
      program_(program),
      walk_cycles_(shared.parameters.cycles(shared.parameters.walk_ns)),
      fault_cycles_(shared.parameters.cycles(shared.parameters.fault_ns)),
      pages_(shared.parameters.page_kib, program.handle) {
  if (program.prefault != Prefault::None && program.memory->permits(program.wed, false)) {
    translations_.tlb.add(pages_.add(program.wed), 0);
  }
}

void Translator::overhear(const Transaction& restart) {
  flushing_.restart(restart.command);
  last_restart_ = restart;
}

void Translator::count(std::uint64_t Statistics::* counter) {
  ++(shared_.statistics.*counter);
  if (program_.counts != nullptr) ++(program_.counts->*counter);
}

void Translator::translate(Transaction& transaction, Cycle now) {
  const Command& command = transaction.command;
  const bool ordered = mode_of(command.ordering).in_issue_order;
  Cycle ready = ordered ? std::max(now, strict_free_) : now;
  if (transaction.kind->action == Action::Restart) [[unlikely]] {
    overhear(transaction);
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
  if (out_of_reach || !program_.memory->permits(address, transaction.writes())) {
    const Reach reach = program_.memory->reach();
    if (reach == Reach::Here) return give_up(transaction, Response::Aerror, start);
    // At once: a fault's time on the walker, and the credits held meanwhile, are everyone's.
    fail(transaction, reach == Reach::Away ? Response::Paged : Response::Aerror, flushing_);
    return start;
  }
  memo = {.host_page = address >> kHostPageShift,
          .epoch = epoch_,
          .writable = transaction.writes(),
          .placement = known ? *known : pages_.add(address)};
  return search(transaction, memo.placement, start, absent);
}

bool Translator::is_absent(Address address) {
  const Residency resident = shared_.parameters.resident;
  if (resident == Residency::All || program_.prefault == Prefault::All) return false;
  if (resident == Residency::Touched) return true;
  shared_.bursts.note_race();
  return !program_.memory->resident(address);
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
  if (const Cycle* filled = translations_.erat.find(placement)) [[likely]] {
    return std::max(start, *filled);
  }
  Cycle ready = start + shared_.parameters.erat_miss_cycles;
  if (const Cycle* filled = translations_.tlb.find(placement)) {
    ready = std::max(ready, *filled);
  } else if (may_walk) {
    ready = walk(ready, absent);
    translations_.tlb.add(placement, ready);
  } else {
    return kNever;
  }
  count(&Statistics::erat_misses);
  translations_.erat.add(placement, ready);
  return ready;
}

Cycle Translator::walk(Cycle start, bool faults) {
  count(&Statistics::tlb_misses);
  if (faults) count(&Statistics::page_faults);
  // Under chaos a fault may be quick, which keeps such runs short.
  const auto fault_time = [this] {
    return shared_.chaos.does(ChaosKind::Delays) ? shared_.chaos.extra_delay() : fault_cycles_;
  };
  Cycle& free = translations_.walker_free;
  return free = std::max(start, free) + walk_cycles_ + (faults ? fault_time() : 0);
}

[[gnu::noinline]] Cycle Translator::give_up(Transaction& transaction, Response cause, Cycle start) {
  const Mode mode = mode_of(transaction.command.ordering);
  fail(transaction, cause, flushing_);
  count(&Statistics::erat_misses);
  Cycle ready = start + shared_.parameters.erat_miss_cycles;
  if (mode.walks_tables) {
    ready = walk(ready, mode.interrupts_os);
  } else {
    count(&Statistics::tlb_misses);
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
    if (other.stage <= Stage::Conclude && other.context == transaction.context &&
        other.response == Response::Done && other.serial > transaction.serial &&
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

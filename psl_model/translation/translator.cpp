#include "psl_model/translation/translator.hpp"

namespace caper::psl {

Translations::Translations(const Parameters& parameters)
    : erat(parameters.erat_entries, parameters.page_kib),
      tlb(parameters.tlb_entries, parameters.page_kib),
      walkers_free(parameters.walkers) {}

void Translations::forget(unsigned handle) {
  erat.forget(handle);
  tlb.forget(handle);
}

void Translations::clear() {
  erat.clear();
  tlb.clear();
  std::ranges::fill(walkers_free, 0);
  pinned = 0;
}

Translator::Translator(SharedParts& shared, Translations& translations, const Attachment& program)
    : shared_(shared),
      translations_(translations),
      program_(program),
      walk_cycles_(shared.parameters.cycles(shared.parameters.walk_ns)),
      fault_cycles_(shared.parameters.cycles(shared.parameters.fault_ns)),
      flushing_(shared.parameters, shared.chaos.interpretation()),
      pages_(shared.parameters.page_kib, program.handle) {
  if (program.prefault != Prefault::None && program.memory->permits(program.wed, false)) {
    translations_.tlb.add(add_page(program.wed).page, {});
  }
}

void Translator::on_other_restart(const Transaction& restart) {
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
    on_other_restart(transaction);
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
  PageInfo& info = page_infos_[(host_page * 0x9E37'79B9'7F4A'7C15 >> 32) % page_infos_.size()];
  if (info.host_page != host_page || info.epoch != epoch_ ||
      (transaction.writes() && !info.writable)) [[unlikely]] {
    return discover(transaction, info, start);
  }
  return search(transaction, info.placement, start, false);
}

[[gnu::noinline]] Cycle Translator::discover(Transaction& transaction, PageInfo& info,
                                             Cycle start) {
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
  const Placement placement = known ? *known : add_page(address);
  info = {.host_page = address >> kHostPageShift,
          .epoch = epoch_,
          .writable = transaction.writes(),
          .placement = placement};
  return search(transaction, info.placement, known ? start : pin(address, start), absent);
}

[[gnu::noinline]] Placement Translator::add_page(Address address) {
  const std::uint64_t merges = pages_.merges();
  const Placement placement = pages_.add(address, [this](Address from, Address to) {
    translations_.erat.rename(from, to);
    translations_.tlb.rename(from, to);
  });
  epoch_ += pages_.merges() != merges;
  return placement;
}

Cycle Translator::pin(Address address, Cycle start) {
  const Parameters& parameters = shared_.parameters;
  if (!parameters.pinned || program_.memory->home_of(address, parameters.link.card).is_on_card())
    return start;
  Cycle& pinned = translations_.pinned;
  return pinned = std::max(start, pinned) + parameters.cycles(parameters.pin_ns);
}

bool Translator::is_absent(Address address) {
  const Residency resident = shared_.parameters.resident;
  if (shared_.parameters.pinned) return false;
  if (resident == Residency::All || program_.prefault == Prefault::All) return false;
  if (resident == Residency::Touched) return true;
  shared_.bursts.note_race();
  return !program_.memory->resident(address);
}

Cycle Translator::search(Transaction& transaction, const Placement& placement, Cycle start,
                         bool absent) {
  const Mode mode = mode_of(transaction.command.ordering);
  if (shared_.chaos.puts_off_translation(transaction.key, transaction.command.ordering) &&
      !shared_.parameters.pinned) [[unlikely]] {
    return give_up(transaction, Response::Paged, start);
  }
  transaction.frame = placement.frame;
  if (mode.in_issue_order) note_order(placement.page, start - transaction.issued, 1);
  if (!mode.walks_tables) [[unlikely]] {
    const Translation* known = translations_.erat.find(placement.page);
    const bool hit = known != nullptr && known->filled <= start;
    return hit ? start : give_up(transaction, Response::Paged, start);
  }
  const Translation translation = fill_erat(placement.page, start, absent, mode);
  const Cycle walked = std::max(start, translation.walked);
  if ((translation.filled <= walked && !absent) || mode.waits_for_os()) [[likely]] {
    return std::max(start, translation.filled);
  }
  fail(transaction, Response::Paged, flushing_);
  return walked;
}

// In Page mode too, a command would wait for an earlier one to its own page.
void Translator::note_order(Address page, Cycle held, std::size_t commands) {
  const bool same_page = std::exchange(strict_page_, page) == page;
  strict_held_ = same_page ? std::min(held, strict_held_) : held;
  shared_.statistics.strict_commands += commands;
  shared_.statistics.ordering_stalls += strict_held_ * commands;
}

Cycle Translator::time_translation(Address address, Cycle now, Ordering ordering,
                                   std::size_t commands) {
  const std::optional<Placement> known = pages_.find(address);
  const bool absent = !known && is_absent(address);
  const Address page = (known ? *known : add_page(address)).page;
  const bool strict = ordering == Ordering::Strict;
  const Cycle start = strict ? std::max(now, strict_free_) : now;
  const Cycle ready = std::max(
      start,
      fill_erat(page, known ? start : pin(address, start), absent, mode_of(Ordering::Page)).filled);
  if (strict) {
    note_order(page, start - now, commands);
    strict_free_ = ready;
  }
  return ready;
}

Translation Translator::fill_erat(Address page, Cycle start, bool absent, Mode mode) {
  if (const Translation* known = translations_.erat.find(page)) [[likely]] {
    return *known;
  }
  const Cycle looked = start + shared_.parameters.erat_miss_cycles;
  Translation translation;
  if (const Translation* known = translations_.tlb.find(page)) {
    translation = {std::max(looked, known->walked), std::max(looked, known->filled)};
  } else {
    translation = walk(looked, absent, mode);
    translations_.tlb.add(page, translation);
  }
  count(&Statistics::erat_misses);
  translations_.erat.add(page, translation);
  return translation;
}

Translation Translator::walk(Cycle start, bool faults, Mode mode) {
  count(&Statistics::tlb_misses);
  Cycle& free = *std::ranges::min_element(translations_.walkers_free);
  const Cycle walked = free = std::max(start, free) + walk_cycles_;
  if (!faults) return {walked, walked};
  count(&Statistics::page_faults);
  // Under chaos a fault may be quick, which keeps such runs short.
  const Cycle filled = walked + (shared_.chaos.does(ChaosKind::Delays) ? shared_.chaos.extra_delay()
                                                                       : fault_cycles_);
  if (mode.waits_for_os()) free = filled;
  return {walked, filled};
}

[[gnu::cold, gnu::noinline]] Cycle Translator::give_up(Transaction& transaction, Response cause,
                                                       Cycle start) {
  const Mode mode = mode_of(transaction.command.ordering);
  fail(transaction, cause, flushing_);
  count(&Statistics::erat_misses);
  if (!mode.walks_tables) return start;
  const Translation failed =
      walk(start + shared_.parameters.erat_miss_cycles, mode.interrupts_os, mode);
  if (!mode.waits_for_os()) return failed.walked;
  return failure_known_ = failed.filled;
}

[[gnu::cold, gnu::noinline]] void Translator::fail_late(Transaction& transaction, Response cause,
                                                        std::span<Transaction> all) {
  forget_permissions();
  Flushing caused(shared_.parameters, shared_.chaos.interpretation());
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
  transaction.notifies_program = cause == Response::Aerror && mode.interrupts_os;
}

}  // namespace caper::psl

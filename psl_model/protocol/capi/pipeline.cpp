#include "psl_model/protocol/capi/pipeline.hpp"

#include <fmt/core.h>

namespace caper::psl {
namespace {

constexpr Cycle kPauseWhileAway = 2048;
constexpr Cycle kHeldFor = 32;
// Chaos takes a credit only with so many to spare, as an AFU needs some cycles to notice.
constexpr int kSpareCredits = 32;

void fill_process_element(Line& element, std::uint64_t wed) {
  element.fill(std::byte{0});
  for (std::size_t i = 0; i < sizeof wed; ++i) {
    element[kWedOffsetInProcessElement + i] = static_cast<std::byte>(wed >> (56 - 8 * i));
  }
}

}  // namespace

Pipeline::Pipeline(ProtocolParts& shared, CoherenceBus& coherence_bus)
    : shared_(shared), memory_(shared, coherence_bus), credits_(shared.parameters.room()) {}

void Pipeline::accept(Cycle now, const FromAfu& bus) {
  Transaction& transaction = transactions_[bus.command.tag];
  const CommandKind* kind = find_kind(bus.command.opcode);
  static_cast<TransactionState&>(transaction) = {
      .command = bus.command,
      .kind = kind,
      .serial = shared_.checker.note_command(now, bus.command),
      .issued = now,
      .read_latency = static_cast<std::uint8_t>(bus.read_latency)};
  const Attachment* program = nullptr;
  if (Context* context = contexts_.find(bus.command.context); context && context->valid) {
    program = &context->attachment;
    transaction.context = context;
    transaction.memory = program->memory;
    transaction.key = transaction.line() ^ context->space_key;
    ++context->in_flight;
  }
  const Rule* broken = shared_.checker.check(now, {.bus = bus,
                                                   .kind = kind,
                                                   .started = started_,
                                                   .has_credit = has_credit(),
                                                   .program = program});
  --credits_;
  ++in_flight_;
  count_command(shared_.statistics, kind, 1);
  shared_.bursts.note_commands(1);
  if (broken != nullptr) [[unlikely]] {
    return refuse(transaction, *broken, now);
  }
  if (fits_commands_) [[unlikely]] {
    fit(transaction, bus);
  }
  kind->action == Action::Restart ? restart(transaction, now) : launch(transaction, now);
}

[[gnu::noinline]] void Pipeline::fit(Transaction& transaction, const FromAfu& bus) {
  const Command& command = transaction.command;
  const CommandKind& kind = *transaction.kind;
  if (!kind.has_address()) return;
  // CAPI's locks and reservations are on 128 bytes, whatever the size of the write that ends them.
  const bool is_in_a_half = (command.flags & Command::kHalfLine) != 0 ||
                            (command.size <= kHalfLineBytes && !kind.takes_whole_line() &&
                             kind.atomic_op == AtomicOp::None);
  if (has_halves_)
    transaction.lines = is_in_a_half ? bit_of(command.address) : Transaction::kBothLines;
  bool is_alike = memory_.may_overlap(transaction);
  if (has_halves_ && is_in_a_half)
    transaction.beside = line_order_.last_of(transaction.key + (~command.address & kHalfLineBytes));
  transaction.for_each_line([&](Address line) {
    const Transaction* last = line_order_.last_of(line);
    if (last == nullptr) return;
    is_alike = is_alike && memory_.may_overlap(*last) && last->writes() == transaction.writes();
    transaction.overlaps = is_alike;
  });
  transaction.has_one_beat =
      bus.takes_single_beats && (is_in_a_half || shared_.parameters.port_cycles() == 1);
  transaction.beat =
      is_in_a_half ? static_cast<std::uint8_t>(half_of(command.address)) : Beat::kBothHalves;
}

[[gnu::cold, gnu::noinline]] void Pipeline::refuse(Transaction& transaction, const Rule& broken,
                                                   Cycle now) {
  transaction.response = broken.response;
  const Command& command = transaction.command;
  const bool named = &broken == &rules::kContext && command.context == 0;
  shared_.checker.report(now, broken, describe(command) + (named ? ", context 0" : ""),
                         transaction.context != nullptr ? command.context : kEveryContext);
  conclude_by(transaction, now, now + shared_.parameters.hit_cycles);
}

// Existing AFUs end the flushing of every context with one Strict restart, whatever its handle.
[[gnu::cold, gnu::noinline]] void Pipeline::restart(Transaction& transaction, Cycle now) {
  const Parameters& parameters = shared_.parameters;
  const bool for_all = transaction.command.ordering != Ordering::Page;
  transaction.ready = now;
  contexts_.for_each([&](Context& context) {
    if (&context == transaction.context) {
      context.translator.translate(transaction, now);
    } else if (for_all) {
      context.translator.on_other_restart(transaction);
    }
  });
  // Or the retries for a program that doesn't answer would crowd out the others' commands.
  if (!for_all && transaction.memory != nullptr && transaction.memory->reach() == Reach::Away) {
    transaction.ready += kPauseWhileAway;
  }
  transaction.ready += shared_.chaos.extra_delay();
  conclude_by(transaction, now, transaction.ready + parameters.hit_cycles);
}

void Pipeline::launch(Transaction& transaction, Cycle now) {
  const Parameters& parameters = shared_.parameters;
  transaction.context->translator.translate(transaction, now);
  transaction.ready += shared_.chaos.extra_delay();
  const Action action = transaction.kind->action;
  if (transaction.response != Response::Done) [[unlikely]] {
    return conclude_by(transaction, now, transaction.ready + parameters.hit_cycles);
  }
  if (!transaction.kind->has_address()) [[unlikely]] {
    if (action == Action::FlushCache) {
      const Cycle evicted = memory_.evict_space(transaction.context->space_key, now);
      return conclude_by(transaction, now, evicted + parameters.hit_cycles);
    }
    const double ns = action == Action::Interrupt ? parameters.interrupt_ns : parameters.read_ns;
    const Cycle sent = std::max(transaction.ready, shared_.link.book(now));
    return conclude_by(transaction, now, sent + shared_.chaos.vary(parameters.cycles(ns)));
  }

  transaction.awaits_data = action == Action::Write;
  transaction.memory->expect(transaction.command.address,
                             transaction.awaits_data ? Intent::Write : Intent::Read);
  transaction.context->writes_pending += transaction.awaits_data;
  ++accesses_;
  ++accesses_pending_;
  transaction.stage = Stage::LookUp;
  line_order_.join(transaction);
  if (transaction.awaits_data && shared_.chaos.takes(perturbations::kEarlyFetch)) {
    buffer_reads_.push(transaction, now + 1);
  } else if (transaction.ready > now || transaction.behind != 0) {
    event_queue_.add(transaction, std::max(transaction.ready, now + 1));
  } else {
    follow(transaction, memory_.advance(transaction, now), now + 1);
  }
}

void Pipeline::conclude_by(Transaction& transaction, Cycle now, Cycle response_due) {
  transaction.stage = Stage::Conclude;
  event_queue_.add(transaction, std::max(response_due, now + 1 + kResponseDelay) - kResponseDelay);
}

void Pipeline::drive(Cycle now, ToAfu& out) {
  if (memory_.due() <= now) [[unlikely]] {
    memory_.drive(now);
  }
  if (fetched_ != nullptr) note_fetched(*std::exchange(fetched_, nullptr), now);
  while (event_queue_.due() <= now) wake(transactions_[event_queue_.pop()], now);
  if (buffer_reads_.due() <= now) {
    fetched_ = buffer_reads_.drive(now, out);
    if (fetched_ != nullptr) event_queue_.add(*fetched_, now + 1);
  }
  if (buffer_writes_.due() <= now) {
    if (Transaction* delivered = buffer_writes_.drive(now, out)) {
      respond_after(*delivered, now, kResponseDelay - 1 + delivered->has_one_beat);
    }
  }
  if (responses_.due() <= now) respond(now, out);
}

void Pipeline::note_fetched(Transaction& transaction, Cycle now) {
  const bool first = !std::exchange(transaction.has_data, true);
  transaction.awaits_data = first && shared_.chaos.takes(perturbations::kSecondFetch);
  if (!first && buffer_reads_.changed(transaction)) {
    shared_.checker.report(now - 1, rules::kDataChanged, describe(transaction.command),
                           transaction.command.context);
  }
}

void Pipeline::wake(Transaction& transaction, Cycle now) {
  switch (transaction.stage) {
    case Stage::LookUp:
      if (transaction.ready > now) return event_queue_.add(transaction, transaction.ready);
      transaction.parked = transaction.behind != 0;
      if (transaction.parked) {
        if (transaction.overlaps) memory_.send_ahead(transaction, now);
        return;
      }
      [[fallthrough]];
    case Stage::Send:
    case Stage::Arrive:
    case Stage::Commit:
      if (transaction.stage == Stage::Commit) polls_.note_stall();
      return follow(transaction, memory_.advance(transaction, now), now);
    case Stage::Conclude:
      conclude(transaction);
      [[fallthrough]];
    case Stage::Reply:
      return reply(transaction, now);
    default:
      responses_.push(transaction.tag(), now);
  }
}

void Pipeline::follow(Transaction& transaction, MemoryPath::Next next, Cycle now) {
  using Next = MemoryPath::Next;
  if (next.kind == Next::Wait) return event_queue_.add(transaction, std::max(next.cycle, now));
  if (next.kind == Next::Fetch) return buffer_reads_.push(transaction, now);
  // Stores are posted only while another write is on its way, to be told if one of them is lost.
  if (transaction.writes() && --transaction.context->writes_pending == 0 &&
      !transaction.memory->flush() && transaction.response == Response::Done) {
    next.kind = Next::Denied;
  }
  if (next.kind == Next::Denied) [[unlikely]] {
    deny(transaction);
  }
  if (transaction.response == Response::Done) transaction.response = transaction.late_response;
  --accesses_pending_;
  line_order_.leave(transaction, [this, now](Transaction& follower) {
    if (!follower.parked) return;
    const Cycle ready = std::max(now, follower.ready);
    shared_.statistics.same_line_stalls += ready - std::exchange(follower.ready, ready);
    event_queue_.add(follower, ready);
  });
  if (transaction.response != Response::Done) [[unlikely]] {
    note_wasted(transaction);
  } else if (transaction.kind->reads_memory()) {
    polls_.note_read(transaction.key + offset_in_line(transaction.command.address),
                     transaction.data);
  } else {
    polls_.note_progress();
  }
  transaction.stage = Stage::Reply;
  const Cycle due = next.cycle + shared_.chaos.extra_delay();
  if (due <= now + kResponseDelay) return reply(transaction, now);
  event_queue_.add(transaction, due - kResponseDelay);
}

[[gnu::cold, gnu::noinline]] void Pipeline::deny(Transaction& transaction) {
  const bool away = transaction.memory->reach() == Reach::Away;
  transaction.context->translator.fail_late(transaction, away ? Response::Paged : Response::Aerror,
                                            transactions_);
  if (transaction.notifies_program) report_fault(transaction);
  if (!away && transaction.writes()) transaction.memory->take_lost_store();
}

[[gnu::cold, gnu::noinline]] void Pipeline::note_wasted(const Transaction& transaction) {
  if (transaction.memory == nullptr || transaction.memory->reach() != Reach::Away) {
    return polls_.note_progress();
  }
  note_stall(*transaction.context, transaction.issued);
  memory_.break_lock(*transaction.context);
}

[[gnu::cold, gnu::noinline]] void Pipeline::conclude(Transaction& transaction) {
  note_wasted(transaction);
  transaction.stage = Stage::Reply;
  if (transaction.notifies_program) report_fault(transaction);
  if (transaction.response != Response::Done) return;
  if (transaction.kind->action == Action::ReadProcessElement) {
    fill_process_element(transaction.data, transaction.context->attachment.wed);
  } else if (transaction.kind->action == Action::Interrupt) {
    interrupt(transaction);
  }
}

void Pipeline::interrupt(const Transaction& transaction) {
  const unsigned context = transaction.command.context;
  const unsigned number = interrupt_number(transaction.command);
  ++shared_.statistics.interrupts;
  flush_stores();
  // No violation, since the operating system may have serviced it before the program takes it.
  if (shared_.checker.strict() && shared_.observer.is_pending(context, number) &&
      !std::exchange(warned_of_interrupt_, true)) {
    shared_.observer.on_warning(
        context, fmt::format("cycle {}: interrupt {} is raised again before the program has taken "
                             "the last, so the two make one event [{}]",
                             transaction.issued, number, rules::kInterruptRepeated.name));
  }
  shared_.observer.on_interrupt(context, number);
}

[[gnu::cold, gnu::noinline]] void Pipeline::report_fault(const Transaction& transaction) {
  AddressSpace& memory = *transaction.memory;
  Fault fault{
      .command = transaction.command, .cycle = transaction.issued, .store = transaction.writes()};
  memory.flush();
  if (fault.store) fault.command.address = memory.take_lost_store().value_or(fault.command.address);
  if (transaction.context->leaving || memory.reach() == Reach::Gone) return;
  ++shared_.statistics.faults;
  if (transaction.context->counters) ++transaction.context->counters->counts.faults;
  fault.readable = fault.store && memory.permits(fault.command.address, false);
  shared_.observer.on_fault(fault);
}

void Pipeline::reply(Transaction& transaction, Cycle now) {
  if (now >= shared_.responses_held_from) [[unlikely]] {
    shared_.bursts.note_race();
    return event_queue_.add(transaction, now + kHeldFor);
  }
  const bool reads = transaction.kind != nullptr && transaction.kind->delivers_data();
  if (reads &&
      (transaction.response == Response::Done || shared_.chaos.takes(perturbations::kJunkBeat))) {
    buffer_writes_.push(transaction, now);
  } else {
    respond_after(transaction, now, kResponseDelay);
  }
}

void Pipeline::respond_after(Transaction& transaction, Cycle now, Cycle delay) {
  // The parity of the last buffer write takes one more cycle, and must come before the response.
  constexpr Cycle kLeastDelay = 2;
  transaction.stage = Stage::Respond;
  if (shared_.chaos.does(ChaosKind::Delays)) [[unlikely]] {
    event_queue_.add(transaction, now + kLeastDelay + shared_.chaos.extra_delay());
  } else {
    responses_.push(transaction.tag(), now + delay);
  }
}

void Pipeline::respond(Cycle now, ToAfu& out) {
  if (now >= shared_.responses_held_from) [[unlikely]] {
    shared_.bursts.note_race();
    return responses_.hold_until(now + kHeldFor);
  }
  Transaction& transaction = transactions_[responses_.pop()];
  responses_.hold_until(now + 1);
  transaction.stage = Stage::Free;
  --in_flight_;
  last_response_ = now;
  // The last response in flight returns every credit, or the AFU could be left with none.
  int returned = 1 + credits_withheld_;
  if (in_flight_ != 0 && shared_.chaos.takes(perturbations::kWithholdCredit)) {
    returned = credits_ > kSpareCredits && shared_.chaos.takes(perturbations::kTakeCredit) ? -1 : 0;
  }
  credits_withheld_ += 1 - returned;
  credits_ += returned;
  out.signals |= ToAfu::kResponse;
  out.response_tag = transaction.tag();
  out.response = transaction.response;
  out.credits = static_cast<std::int16_t>(returned);

  count_response(shared_.statistics, transaction.response, now - transaction.issued);
  if (Context* context = transaction.context) [[likely]] {
    --context->in_flight;
    if (context->counters) {
      context->counters->note_response(now, transaction);
      note_turn(*context->counters, now);
    }
  }
  shared_.checker.note_response(now, transaction);
  shared_.bursts.note_responses(now, 1);
  shared_.probe_point.notify([&transaction, now] {
    return event::Answer{now,
                         transaction.issued,
                         transaction.command,
                         transaction.key,
                         transaction.response,
                         transaction.lookup};
  });
}

[[gnu::cold, gnu::noinline]] void Pipeline::reject_data(Cycle now, Beat beat,
                                                        unsigned doublewords) {
  Transaction& transaction = transactions_[beat.tag];
  // Bytes outside a partial write are ignored, and so is their parity.
  const std::size_t first = offset_in_line(transaction.command.address) / 8;
  const std::size_t count = (transaction.command.size + 7U) / 8;
  const unsigned written = ((1U << count) - 1) << first;
  if (((doublewords << (8 * beat.half)) & written) != 0 && transaction.response == Response::Done &&
      transaction.late_response == Response::Done) {
    shared_.checker.report(now, rules::kDataParity, describe(transaction.command),
                           transaction.command.context);
    transaction.context->translator.fail_late(transaction, rules::kDataParity.response,
                                              transactions_);
    // A card writes the line all the same.
    std::swap(transaction.response, transaction.late_response);
  }
}

bool Pipeline::holds_any_of(const Context& context, const Range& range) {
  if (accesses_pending_ == 0 && !memory_.may_hold_lines()) return false;
  return memory_.any_cached(range, context.space_key) || any_line_of(range, [&](Address line) {
           const Address key = line ^ context.space_key;
           return line_order_.has(key) || (has_halves_ && line_order_.has(key + kHalfLineBytes));
         });
}

void Pipeline::note_turn(ContextCounters& counters, Cycle now) {
  // Another context has been answered since this one's burst began.
  if (std::exchange(counters.turns_seen, turns_ + 1) != turns_) counters.bursts.note_race();
  ++turns_;
  counters.last_seen = now;
}

void Pipeline::note_stall(Context& context, Cycle now) {
  polls_.note_stall();
  shared_.bursts.note_race();
  if (!context.counters) return;
  context.counters->bursts.note_race();
  context.counters->last_seen = now;
}

void Pipeline::begin_burst(Context& context, Cycle arrival, Cycle latency) {
  if (!context.counters) return;
  if (context.in_flight != 0) return context.counters->bursts.note_race();
  context.counters->bursts.begin(arrival, latency);
  context.counters->turns_seen = turns_;
}

const TransactionState* Pipeline::unrestarted() const {
  const TransactionState* failed = nullptr;
  contexts_.for_each([&](const Context& context) {
    if (failed == nullptr) failed = context.translator.unrestarted();
  });
  return failed;
}

void Pipeline::detach(Context& context) {
  memory_.unlock(context);
  shared_.checker.forget(context.attachment.handle);
  const Address space_key = context.space_key;
  contexts_.remove(context.attachment.handle);
  bool in_use = false;
  contexts_.for_each([&](const Context& other) { in_use |= other.space_key == space_key; });
  if (in_use) return;
  memory_.forget_space(space_key);
  shared_.link.note_space(space_key, nullptr);
}

void Pipeline::stop() {
  started_ = false;
  contexts_.for_each(
      [this](const Context& context) { shared_.link.note_space(context.space_key, nullptr); });
  contexts_.clear();
}

void Pipeline::note_host_write() {
  contexts_.for_each([](Context& context) { context.translator.forget_permissions(); });
}

[[gnu::noinline]] void Pipeline::flush_stores() {
  memory_.publish();
  flush_posted_stores();
}

[[gnu::noinline]] void Pipeline::flush_posted_stores() {
  contexts_.for_each([](const Context& context) {
    if (context.writes_pending != 0) context.attachment.memory->flush();
  });
}

void Pipeline::settle() {
  memory_.settle();
  shared_.clear_bookings();
}

[[gnu::cold, gnu::noinline]] void Pipeline::clear() {
  flush_stores();
  contexts_.for_each([](Context& context) { context.in_flight = context.writes_pending = 0; });
  if (in_flight_ != 0) {
    for (Transaction& transaction : transactions_) transaction.stage = Stage::Free;
  }
  in_flight_ = accesses_pending_ = 0;
  credits_ = shared_.parameters.room();
  credits_withheld_ = 0;
  fetched_ = nullptr;
  event_queue_.clear();
  responses_.clear();
  buffer_reads_.clear();
  buffer_writes_.clear();
  line_order_.clear();
  memory_.clear();
  shared_.clear_bookings();
}

}  // namespace caper::psl

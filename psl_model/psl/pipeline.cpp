#include "psl/pipeline.hpp"

namespace caper::psl {
namespace {

constexpr std::size_t kWedOffsetInProcessElement = 116;

void fill_process_element(Line& element, std::uint64_t wed) {
  element.fill(std::byte{0});
  for (std::size_t i = 0; i < sizeof wed; ++i) {
    element[kWedOffsetInProcessElement + i] = static_cast<std::byte>(wed >> (56 - 8 * i));
  }
}

}  // namespace

Pipeline::Pipeline(SharedParts& shared, Fabric& fabric)
    : shared_(shared),
      memory_(shared, fabric),
      credits_(static_cast<int>(shared.parameters.credits)) {}

void Pipeline::accept(Cycle now, const FromAfu& bus) {
  Transaction& transaction = transactions_[bus.command.tag];
  const CommandKind* kind = find_kind(bus.command.opcode);
  static_cast<Progress&>(transaction) = {
      .command = bus.command,
      .kind = kind,
      .serial = shared_.checker.note_command(now, bus.command),
      .issued = now,
      .read_latency = static_cast<std::uint8_t>(bus.read_latency)};
  const Rule* broken = shared_.checker.check(now, {.bus = bus,
                                                   .kind = kind,
                                                   .started = shared_.attachment.memory != nullptr,
                                                   .has_credit = has_credit(),
                                                   .interrupts = shared_.attachment.interrupts});
  --credits_;
  ++in_flight_;
  ++shared_.statistics.commands;
  if (kind != nullptr) {
    ++shared_.statistics.commands_by_kind[static_cast<std::size_t>(kind - kCommandKinds.data())];
  }
  shared_.bursts.note_commands(1);
  if (broken == nullptr) [[likely]] {
    return launch(transaction, now);
  }
  transaction.response = broken->response;
  shared_.checker.report(now, *broken, describe(bus.command));
  conclude_by(transaction, now, now + shared_.parameters.hit_cycles);
}

void Pipeline::launch(Transaction& transaction, Cycle now) {
  const Parameters& parameters = shared_.parameters;
  translator_.translate(transaction, now);
  transaction.ready += shared_.chaos.extra_delay();
  const Action action = transaction.kind->action;
  if (transaction.response != Response::Done || action == Action::Restart) [[unlikely]] {
    return conclude_by(transaction, now, transaction.ready + parameters.hit_cycles);
  }
  if (!transaction.kind->has_address()) [[unlikely]] {
    const double ns = action == Action::Interrupt ? parameters.interrupt_ns : parameters.read_ns;
    const Cycle sent = std::max(transaction.ready, shared_.link.book(now, Link::Cargo::None));
    return conclude_by(transaction, now, sent + shared_.chaos.vary(parameters.cycles(ns)));
  }

  shared_.attachment.memory->expect(transaction.command.address);
  ++accesses_;
  ++accesses_pending_;
  transaction.stage = Stage::LookUp;
  transaction.awaits_data = action == Action::Write;
  line_order_.join(transaction);
  if (transaction.awaits_data && shared_.chaos.takes(liberties::kEarlyFetch)) {
    fetches_.push(transaction, now + 1);
  } else if (transaction.ready > now || transaction.behind) {
    agenda_.add(transaction, std::max(transaction.ready, now + 1));
  } else {
    follow(transaction, memory_.advance(transaction, now), now + 1);
  }
}

void Pipeline::conclude_by(Transaction& transaction, Cycle now, Cycle response_due) {
  transaction.stage = Stage::Conclude;
  agenda_.add(transaction, std::max(response_due, now + 1 + kResponseDelay) - kResponseDelay);
}

void Pipeline::drive(Cycle now, ToAfu& out) {
  if (memory_.due() <= now) [[unlikely]] {
    memory_.drive(now);
  }
  if (fetched_ != nullptr) note_fetched(*std::exchange(fetched_, nullptr), now);
  while (agenda_.due() <= now) wake(transactions_[agenda_.pop()], now);
  if (fetches_.due() <= now) {
    fetched_ = fetches_.drive(now, out);
    if (fetched_ != nullptr) agenda_.add(*fetched_, now + 1);
  }
  if (deliveries_.due() <= now) {
    if (Transaction* delivered = deliveries_.drive(now, out)) {
      respond_after(*delivered, now, kResponseDelay - 1);
    }
  }
  if (responses_.due() <= now) respond(now, out);
}

void Pipeline::note_fetched(Transaction& transaction, Cycle now) {
  const bool first = !std::exchange(transaction.has_data, true);
  transaction.awaits_data = first && shared_.chaos.takes(liberties::kSecondFetch);
  if (!first && fetches_.changed(transaction)) {
    shared_.checker.report(now - 1, rules::kDataChanged, describe(transaction.command));
  }
}

void Pipeline::wake(Transaction& transaction, Cycle now) {
  switch (transaction.stage) {
    case Stage::LookUp:
      if (transaction.ready > now) return agenda_.add(transaction, transaction.ready);
      transaction.parked = transaction.behind;
      if (transaction.parked) return;
      [[fallthrough]];
    case Stage::Arrive:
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
  if (next.kind == Next::Wait) return agenda_.add(transaction, std::max(next.cycle, now));
  if (next.kind == Next::Fetch) return fetches_.push(transaction, now);
  if (next.kind == Next::Denied) [[unlikely]] {
    translator_.fail_late(transaction, Response::Aerror, transactions_);
    if (transaction.tells_program) tell_of_fault(transaction);
  }
  --accesses_pending_;
  if (Transaction* follower = line_order_.leave(transaction); follower && follower->parked) {
    shared_.statistics.same_line_stalls += now - follower->ready;
    follower->ready = now;
    agenda_.add(*follower, now);
  }
  if (transaction.response == Response::Done && transaction.kind->reads_memory()) {
    polls_.note_read(transaction.command.address, transaction.data);
  } else {
    polls_.note_progress();
  }
  transaction.stage = Stage::Reply;
  const Cycle due = next.cycle + shared_.chaos.extra_delay();
  if (due <= now + kResponseDelay) return reply(transaction, now);
  agenda_.add(transaction, due - kResponseDelay);
}

[[gnu::noinline]] void Pipeline::conclude(Transaction& transaction) {
  polls_.note_progress();
  transaction.stage = Stage::Reply;
  if (transaction.tells_program) tell_of_fault(transaction);
  if (transaction.response != Response::Done) return;
  if (transaction.kind->action == Action::ReadProcessElement) {
    fill_process_element(transaction.data, shared_.attachment.wed);
  } else if (transaction.kind->action == Action::Interrupt) {
    ++shared_.statistics.interrupts;
    shared_.observer.on_interrupt(interrupt_number(transaction.command));
  }
}

[[gnu::noinline]] void Pipeline::tell_of_fault(const Transaction& transaction) {
  ++shared_.statistics.faults;
  const bool store = transaction.writes();
  shared_.observer.on_fault({.command = transaction.command,
                             .cycle = transaction.issued,
                             .store = store,
                             .readable = store && shared_.attachment.memory->permits(
                                                      transaction.command.address, false)});
}

void Pipeline::reply(Transaction& transaction, Cycle now) {
  const bool reads = transaction.kind != nullptr && transaction.kind->delivers_data();
  if (reads &&
      (transaction.response == Response::Done || shared_.chaos.takes(liberties::kJunkBeat))) {
    deliveries_.push(transaction, now);
  } else {
    respond_after(transaction, now, kResponseDelay);
  }
}

void Pipeline::respond_after(Transaction& transaction, Cycle now, Cycle delay) {
  // The parity of the last buffer write takes one more cycle, and must come before the response.
  constexpr Cycle kLeastDelay = 2;
  transaction.stage = Stage::Respond;
  if (shared_.chaos.does(ChaosKind::Delays)) [[unlikely]] {
    agenda_.add(transaction, now + kLeastDelay + shared_.chaos.extra_delay());
  } else {
    responses_.push(transaction.tag(), now + delay);
  }
}

void Pipeline::respond(Cycle now, ToAfu& out) {
  Transaction& transaction = transactions_[responses_.pop()];
  responses_.hold_until(now + 1);
  transaction.stage = Stage::Free;
  --in_flight_;
  last_response_ = now;
  // The last response in flight returns every credit, or the AFU could be left with none.
  const bool withhold = in_flight_ != 0 && shared_.chaos.takes(liberties::kWithholdCredit);
  const int returned = withhold ? 0 : 1 + std::exchange(credits_withheld_, 0);
  credits_withheld_ += withhold;
  credits_ += returned;
  out.signals |= ToAfu::kResponse;
  out.response_tag = transaction.tag();
  out.response = transaction.response;
  out.credits = static_cast<std::uint16_t>(returned);

  Statistics& statistics = shared_.statistics;
  ++statistics.responses;
  ++statistics.responses_by_code[static_cast<std::size_t>(transaction.response)];
  ++statistics.latencies.counts[Histogram::bucket_of(now - transaction.issued)];
  statistics.total_latency += now - transaction.issued;
  shared_.checker.note_response(now, transaction);
  shared_.bursts.note_responses(now, 1);
}

[[gnu::noinline]] void Pipeline::reject_data(Cycle now, Beat beat, unsigned doublewords) {
  Transaction& transaction = transactions_[beat.tag];
  // Bytes outside a partial write are ignored, and so is their parity.
  const std::size_t first = offset_in_line(transaction.command.address) / 8;
  const std::size_t count = (transaction.command.size + 7U) / 8;
  const unsigned written = ((1U << count) - 1) << first;
  if (((doublewords << (8 * beat.half)) & written) != 0 && transaction.response == Response::Done) {
    shared_.checker.report(now, rules::kDataParity, describe(transaction.command));
    translator_.fail_late(transaction, rules::kDataParity.response, transactions_);
  }
}

bool Pipeline::holds_any_of(const Range& range) {
  if (accesses_pending_ == 0 && !memory_.may_hold_lines()) return false;
  return memory_.any_cached(range) ||
         any_line_of(range, [&](Address line) { return line_order_.has(line); });
}

void Pipeline::settle() {
  memory_.settle();
  shared_.link.clear();
}

[[gnu::noinline]] void Pipeline::clear() {
  if (in_flight_ != 0) {
    for (Transaction& transaction : transactions_) transaction.stage = Stage::Free;
  }
  in_flight_ = accesses_pending_ = 0;
  credits_ = static_cast<int>(shared_.parameters.credits);
  credits_withheld_ = 0;
  fetched_ = nullptr;
  agenda_.clear();
  responses_.clear();
  fetches_.clear();
  deliveries_.clear();
  line_order_.clear();
  memory_.clear();
  shared_.link.clear();
}

}  // namespace caper::psl

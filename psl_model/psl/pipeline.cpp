#include "psl/pipeline.hpp"

#include <fmt/core.h>

namespace caper::psl {
namespace {

// From a buffer read's first request to the cycle after its last data, at the longer latency.
constexpr Cycle kLongestFetch = 6;

}  // namespace

void Pipeline::accept(Cycle now, const FromAfu& bus) {
  const Tag tag = bus.command.tag;
  Transaction& transaction = transactions_[tag];
  transaction.command = bus.command;
  transaction.kind = find_kind(bus.command.opcode);
  transaction.issued = now;
  transaction.response = Response::Done;
  transaction.live = true;
  transaction.awaits_data = false;

  const Cycle execution = now + parameters_.latency - kResponseDelay;
  const Rule* broken = check({.bus = bus,
                              .kind = transaction.kind,
                              .has_credit = in_flight_ < parameters_.credits,
                              .interrupts = memory_.attachment().interrupts});
  if (broken != nullptr) [[unlikely]] {
    refuse(now, transaction, *broken);
  } else {
    memory_.attachment().memory->expect(bus.command.address);
    if (transaction.kind->action == Action::Write) {
      transaction.awaits_data = true;
      transaction.read_latency = static_cast<std::uint8_t>(bus.read_latency);
      fetches_.push(tag, execution - kLongestFetch);
      if (fetch_due_ == kNever) fetch_due_ = fetches_.due();
    }
  }
  executions_.push(tag, execution);
  ++in_flight_;
  ++statistics_.commands;
}

void Pipeline::drive(Cycle now, ToAfu& out) {
  // Execution comes before fetch(), whose data arrives only once this cycle has run.
  if (executions_.due() <= now) execute(now);
  if (fetch_due_ <= now) fetch(now, out);
  if (deliveries_.due() <= now) deliver(now, out);
  if (responses_.due() <= now) respond(now, out);
}

void Pipeline::execute(Cycle now) {
  Transaction& transaction = transactions_[executions_.front()];
  if (transaction.awaits_data) {
    executions_.hold_until(fetch_due_ + 1);
    return;
  }
  const Tag tag = executions_.pop();
  executions_.hold_until(now + 1);
  memory_.execute(transaction);
  Cycle start = now;
  if (transaction.response == Response::Done && transaction.kind->delivers_data()) {
    start = std::max(now, delivery_free_);
    delivery_free_ = start + 2;
    deliveries_.push(tag, start);
  }
  responses_.push(tag, start + kResponseDelay);
}

void Pipeline::fetch(Cycle now, ToAfu& out) {
  const Tag tag = fetches_.front();
  Transaction& transaction = transactions_[tag];
  fetch_due_ = now + 1;
  if (fetch_step_ <= Fetch::Request1) {
    const bool second = fetch_step_ == Fetch::Request1;
    out.signals |= ToAfu::kRequest;
    out.request = {tag, static_cast<std::uint8_t>(second)};
    fetch_step_ = second ? Fetch::Collect0 : Fetch::Request1;
    if (second) fetch_due_ = now + transaction.read_latency;
    return;
  }
  const bool second = fetch_step_ == Fetch::Collect1;
  out.signals |= ToAfu::kCollect;
  out.collect = {tag, static_cast<std::uint8_t>(second)};
  out.collected_line = &transaction.data;
  fetch_step_ = second ? Fetch::Request0 : Fetch::Collect1;
  if (second) {
    transaction.awaits_data = false;
    fetches_.pop();
    fetch_due_ = std::max(fetches_.due(), now + 1);
  }
}

void Pipeline::deliver(Cycle now, ToAfu& out) {
  const Tag tag = deliveries_.front();
  out.signals |= ToAfu::kDeliver;
  out.deliver = {tag, next_half_};
  out.delivered_line = &transactions_[tag].data;
  if (next_half_ == 1) deliveries_.pop();
  next_half_ ^= 1U;
  deliveries_.hold_until(now + 1);
}

void Pipeline::respond(Cycle now, ToAfu& out) {
  const Tag tag = responses_.pop();
  responses_.hold_until(now + 1);
  out.signals |= ToAfu::kResponse;
  out.response_tag = tag;
  out.response = transactions_[tag].response;
  transactions_[tag].live = false;
  --in_flight_;
  ++statistics_.responses;
}

void Pipeline::reject_data(Cycle now, Beat beat, unsigned doublewords) {
  Transaction& transaction = transactions_[beat.tag];
  // Bytes outside a partial write are ignored, and so is their parity.
  const std::size_t first = offset_in_line(transaction.command.address) / 8;
  const std::size_t count = (transaction.command.size + 7U) / 8;
  const unsigned written = ((1U << count) - 1) << first;
  if (((doublewords << (8 * beat.half)) & written) != 0 && transaction.response == Response::Done) {
    refuse(now, transaction, rules::kDataParity);
  }
}

void Pipeline::refuse(Cycle now, Transaction& transaction, const Rule& rule) {
  transaction.response = rule.response;
  ++statistics_.violations;
  observer_.on_violation(
      fmt::format("cycle {}: {} ({})", now, rule.broken, describe(transaction.command)));
}

void Pipeline::clear() {
  if (in_flight_ != 0) {
    for (Transaction& transaction : transactions_) transaction.live = false;
  }
  in_flight_ = 0;
  fetch_due_ = kNever;
  fetch_step_ = Fetch::Request0;
  next_half_ = 0;
  for (TagQueue* queue : {&fetches_, &executions_, &deliveries_, &responses_}) queue->clear();
}

}  // namespace caper::psl

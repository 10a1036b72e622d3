#include "host/remote/server/session.hpp"

#include <fmt/core.h>

#include "host/base/futex.hpp"

namespace caper::remote::server {

namespace {

using Kind = runtime::Request::Kind;

// The card's thread counts on meanwhile; waiting for it could mean waiting for a stopped client.
[[gnu::no_sanitize_thread, gnu::noinline]] std::uint64_t peek(const volatile std::uint64_t& count) {
  return count;
}

}  // namespace

Session::Session(UniqueFd socket, std::shared_ptr<Segment> segment, const std::string& card_name,
                 std::optional<runtime::ContextSlot> slot, std::function<bool()> card_is_wanted)
    : slot_(slot),
      pid_(peer_of(socket.get()).pid),
      connection_(std::move(socket), std::move(segment),
                  fmt::format("{}: process {}", card_name, pid_)),
      memory_(connection_, std::move(card_is_wanted)) {}

bool Session::has_call() {
  try {
    return !connection_.is_over() && calls_.waiting() != 0;
  } catch (const ProtocolError& garbage) {
    connection_.end_for(garbage);
    return false;
  }
}

const runtime::Request* Session::next_request() {
  events_.send_backlog();
  try {
    if (has_call() && prepare(calls_.take())) return &request_;
  } catch (const ProtocolError& garbage) {
    connection_.end_for(garbage);
  }
  if (!connection_.is_over() || !attached_) return nullptr;
  return prepare({.kind = Call::Kind::Detach}) ? &request_ : nullptr;
}

bool Session::prepare(const Call& call) {
  request_ = decode(call);
  if (request_.mmio.descriptor) return true;
  if (!slot_ || (request_.kind == Kind::Attach ? has_attached_ : !attached_)) {
    answer({});
    return false;
  }
  request_.handle = slot_->handle;
  request_.statistics = &asked_for_;
  if (request_.kind == Kind::Attach) {
    attach_ = {.attachment = {.memory = &memory_,
                              .wed = call.value,
                              .interrupts = call.operand,
                              .prefault = static_cast<psl::Prefault>(call.prefault),
                              .handle = slot_->handle,
                              .space = slot_->handle,
                              .counts = &share_},
               .slot = *slot_,
               .events = {shared_from_this(), &events_},
               .client = pid_};
    request_.attach = &attach_;
  } else if (request_.kind != Kind::Detach) {
    request_.requester = &events_;
  }
  return true;
}

void Session::answer(runtime::Reply reply) {
  if (request_.attach != nullptr) {
    // Even if the start has failed, the model may know of the context.
    attached_ = has_attached_ = reply.error != ENOSPC;
    attach_.events.reset();
  }
  if (request_.kind == Kind::Detach) attached_ = false;
  Segment& segment = connection_.segment();
  if (request_.kind == Kind::Detach || request_.kind == Kind::Statistics) {
    segment.statistics = asked_for_;
  }
  // It may be the last data of another context.
  if (reply.error != 0 || !request_.mmio.read) reply.data = 0;
  connection_.publish_core();
  answers_.push({reply, memory_.accesses_sent(), events_.notices_sent()});
  answers_.publish();
  if (segment.caller_asleep != 0) {
    futex_wake(segment.answers.written, Sharing::Processes);
  }
}

ContextStatus Session::status() {
  using State = ContextStatus::State;
  return {.slot = slot_.value_or(runtime::ContextSlot{}),
          .state = !attached_ ? State::Open
                              : (memory_.keeps_card_waiting() ? State::Away : State::Attached),
          .pid = pid_,
          .commands = peek(share_.commands),
          .bytes_read = peek(share_.bytes_read),
          .bytes_written = peek(share_.bytes_written),
          .mmio_accesses = peek(share_.mmio_reads) + peek(share_.mmio_writes),
          .interrupts = peek(share_.interrupts),
          .faults = peek(share_.faults)};
}

}  // namespace caper::remote::server

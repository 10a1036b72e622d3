#include "host/remote/client/link.hpp"

#include <sched.h>

#include "host/base/futex.hpp"
#include "host/remote/wire/shared_segment.hpp"

namespace caper::remote::client {
namespace {

// The agent wakes a caller at the end, but may be just too early.
constexpr std::chrono::milliseconds kLongestCallerSleep{100};

thread_local const Link* volatile calling = nullptr;

}  // namespace

Link::Link(const runtime::CardConfig& card, Visit visit, std::shared_ptr<runtime::Events> events)
    : socket_(std::move(visit.socket)),
      segment_(map_segment(visit.segment_file.get(), visit.welcome.segment_id)),
      events_(std::move(events)),
      agent_(card, socket_.get(), *segment_, *events_) {}

Link::~Link() {
  if (::getpid() == owner_) agent_.stop();
}

runtime::Reply Link::call(const Call& call, psl::Statistics* counts) {
  const Link* const outer = calling;
  if (outer == this) return {};
  calling = this;
  runtime::Reply reply;
  {
    const std::lock_guard lock(callers_);
    try {
      reply = exchange(call);
    } catch (const Garbled&) {
      // The agent then ends, and tells the program.
      ::shutdown(socket_.get(), SHUT_RDWR);
    }
    if (counts != nullptr && reply.error == 0) *counts = segment_->statistics;
  }
  calling = outer;
  return reply;
}

runtime::Reply Link::exchange(const Call& call) {
  if (agent_.has_ended()) return {};
  segment_->caller_core.store(sched_getcpu(), std::memory_order_relaxed);
  calls_.push(call);
  calls_.publish();
  if (segment_->server_asleep != 0 && segment_->server_asleep.exchange(0) != 0) wake(socket_.get());
  if (!await_answer()) return {};
  const Answer answer = answers_.take();
  return await_agent(answer) ? answer.reply : runtime::Reply{};
}

bool Link::await_answer() {
  const bool spins = segment_->crowded == 0 && segment_->server_core != sched_getcpu();
  if (spins && spinner_.await([this] { return answers_.waiting() != 0; })) return true;
  segment_->caller_asleep = 1;
  while (answers_.waiting() == 0 && !agent_.has_ended()) {
    futex_wait(segment_->answers.written, answers_.count(), kLongestCallerSleep,
               Sharing::Processes);
  }
  segment_->caller_asleep = 0;
  return answers_.waiting() != 0;
}

bool Link::await_agent(const Answer& answer) {
  const auto is_behind = [](std::uint32_t taken, std::uint32_t sent) {
    return static_cast<std::int32_t>(sent - taken) > 0;
  };
  while (is_behind(segment_->accesses.taken, answer.accesses) ||
         is_behind(segment_->notices.taken, answer.notices)) {
    if (agent_.has_ended()) return false;
    sched_yield();
  }
  return true;
}

}  // namespace caper::remote::client

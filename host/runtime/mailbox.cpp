#include "host/runtime/mailbox.hpp"

#include <sched.h>

#include "host/base/futex.hpp"
#include "host/base/threads.hpp"
#include "host/base/tsan.hpp"

namespace caper::runtime {
namespace {

// About 100 microseconds: enough to cover the card waking up.
constexpr int kSpins = 2000;

thread_local const Mailbox* volatile inside = nullptr;

}  // namespace

bool Mailbox::called_by_this_thread() const { return inside == this; }

Reply Mailbox::call(const Request& request) {
  const Mailbox* const outer = inside;
  inside = this;
  const Reply reply = exchange(request);
  inside = outer;
  return reply;
}

Reply Mailbox::exchange(const Request& request) {
  const std::lock_guard lock(callers_);
  const std::uint32_t before = answered_.load();
  if ((before & kStopFlag) != 0) return {};

  request_ = request;
  host_core_.store(sched_getcpu(), std::memory_order_relaxed);
  tsan::release(this);
  posted_.fetch_add(kStep);
  if (card_asleep_.load()) futex_wake(posted_);

  const bool answered = (await_answer(before) & ~kStopFlag) != before;
  tsan::acquire(this);
  return answered ? reply_ : Reply{};
}

std::uint32_t Mailbox::await_answer(std::uint32_t before) {
  for (int spin = 0; spin < kSpins; ++spin) {
    if (const std::uint32_t now = answered_.load(); now != before) return now;
    if (card_core_.load(std::memory_order_relaxed) == sched_getcpu()) {
      sched_yield();
    } else {
      relax();
    }
  }
  host_asleep_.store(true);
  while (answered_.load() == before) futex_wait(answered_, before, std::chrono::hours(1));
  host_asleep_.store(false);
  return answered_.load();
}

void Mailbox::ask_to_stop() {
  posted_.fetch_or(kStopFlag);
  futex_wake(posted_);
}

bool Mailbox::await_stop(std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (;;) {
    const std::uint32_t seen = answered_.load();
    if ((seen & kStopFlag) != 0) return true;
    const auto left = deadline - std::chrono::steady_clock::now();
    if (left.count() <= 0) return false;
    futex_wait(answered_, seen, left);
  }
}

const Request& Mailbox::request() {
  tsan::acquire(this);
  return request_;
}

bool Mailbox::caller_shares_core() const {
  return host_core_.load(std::memory_order_relaxed) == sched_getcpu();
}

void Mailbox::answer(const Reply& reply) {
  const int core = sched_getcpu();
  const bool shared = host_core_.load(std::memory_order_relaxed) == core;
  if (card_core_.load(std::memory_order_relaxed) != core) {
    card_core_.store(core, std::memory_order_relaxed);
  }
  taken_ += kStep;
  reply_ = reply;
  tsan::release(this);
  answered_.store(taken_);
  if (host_asleep_.load()) futex_wake(answered_);
  // Otherwise the caller would not see the reply until the card's time slice ran out.
  if (shared) sched_yield();
}

void Mailbox::sleep(std::chrono::nanoseconds limit) {
  card_asleep_.store(true);
  if (posted_.load() == taken_) futex_wait(posted_, taken_, limit);
  card_asleep_.store(false);
}

void Mailbox::announce_stop() {
  answered_.fetch_or(kStopFlag);
  futex_wake(answered_);
}

}  // namespace caper::runtime

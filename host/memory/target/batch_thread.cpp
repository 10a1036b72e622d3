#include "host/memory/target/batch_thread.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <system_error>

#include "host/base/futex.hpp"
#include "host/base/threads.hpp"

namespace caper::memory {
namespace {

using namespace std::chrono_literals;

// Longer than a batch takes, and than a small AFU takes from one to the next.
constexpr auto kLongestSpin = 50us;
// So that wake-ups and spins in vain take little, with a slow AFU or on a busy machine.
constexpr auto kTimeBetweenWakes = 1ms;
constexpr int kPauseForEachWait = 8;

template <typename Condition>
bool spin_until(Condition is_met) {
  for (const auto start = std::chrono::steady_clock::now(); !is_met(); relax()) {
    if (std::chrono::steady_clock::now() - start > kLongestSpin) return false;
  }
  return true;
}

}  // namespace

BatchThread::~BatchThread() {
  if (!thread_.joinable()) return;
  finish();
  state_ = Stopping;
  futex_wake(state_);
  thread_.join();
}

bool BatchThread::change(State from, State to) {
  std::uint32_t expected = from;
  return state_.compare_exchange_strong(expected, to);
}

bool BatchThread::is_ready() {
  if (!is_paused_ && state_ == Spinning) return true;
  if (const Clock::time_point now = Clock::now(); now >= next_wake_) {
    next_wake_ = now + kTimeBetweenWakes;
    is_paused_ = false;
    wake();
  }
  return false;
}

void BatchThread::wake() try {
  // Linux would often wake it on this very core.
  cpu_set_t others;
  if (::sched_getaffinity(0, sizeof others, &others) != 0) return;
  CPU_CLR(static_cast<unsigned>(::sched_getcpu()), &others);
  if (CPU_COUNT(&others) == 0) return;
  if (!thread_.joinable()) thread_ = std::thread(&BatchThread::run, this);
  ::pthread_setaffinity_np(thread_.native_handle(), sizeof others, &others);
  futex_wake(state_);
} catch (const std::system_error&) {
  // With no thread to be had, the owner performs every batch.
  next_wake_ = Clock::time_point::max();
}

void BatchThread::start(std::span<Access> batch) {
  batch_ = batch;
  if (state_.exchange(Posted) == Asleep) futex_wake(state_);
}

void BatchThread::finish() {
  if (state_ == Posted && change(Posted, Asleep)) return perform_(batch_);
  if (spin_until([this] { return is_done(); })) return;
  const Clock::time_point start = Clock::now();
  owner_asleep_ = true;
  while (!is_done()) futex_wait(state_, Working, 1s);
  owner_asleep_ = false;
  // It has probably lost its core to another process, which makes it slower than no thread.
  const Clock::time_point now = Clock::now();
  next_wake_ = now + std::min<Clock::duration>(kPauseForEachWait * (now - start), 1s);
  is_paused_ = true;
}

void BatchThread::run() {
  while (state_ != Stopping) {
    change(Asleep, Spinning);
    if (!spin_until([this] { return state_ != Spinning; }) && change(Spinning, Asleep)) {
      futex_wait(state_, Asleep, 1h);
    } else if (change(Posted, Working)) {
      perform_(batch_);
      state_ = Spinning;
      if (owner_asleep_) futex_wake(state_);
    }
  }
}

}  // namespace caper::memory

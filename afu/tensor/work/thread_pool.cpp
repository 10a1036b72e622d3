#include "afu/tensor/work/thread_pool.hpp"

#include <sched.h>

#include <chrono>

namespace caper::tensor::core {
namespace {

/// Spins for the first few turns of a wait, since to yield may be to lose the core for long.
void wait_a_moment(unsigned turn) {
#if defined(__x86_64__)
  constexpr unsigned kSpins = 1000;
  if (turn < kSpins) return __builtin_ia32_pause();
#else
  static_cast<void>(turn);
#endif
  std::this_thread::yield();
}

/// On a busy machine, Linux may leave a thread for seconds on the core of the one that woke it.
void leave_core(int core) {
  cpu_set_t allowed;
  if (core < 0 || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(static_cast<std::size_t>(core), &others);
  if (::sched_setaffinity(0, sizeof others, &others) == 0)
    ::sched_setaffinity(0, sizeof allowed, &allowed);
}

}  // namespace

void ThreadPool::resize(unsigned threads) {
  if (threads == workers_.size() + 1) return;
  finish();
  untaken_ = kStopped;
  untaken_.notify_all();
  for (std::thread& worker : workers_) worker.join();
  workers_.clear();
  untaken_ = 0;
  // They inherit the card thread's name, its blocked signals and its rounding mode.
  while (workers_.size() + 1 < threads) workers_.emplace_back([this] { worker_loop(); });
}

void ThreadPool::start(int parts, std::function<void(int)> work) {
  if (workers_.empty() || parts == 1) {
    for (int part = 0; part < parts; ++part) run_guarded([&] { work(part); });
    return;
  }
  work_ = std::move(work);
  parts_ = parts;
  starters_core_ = ::sched_getcpu();
  unfinished_ = parts;
  untaken_ = parts;
  untaken_.notify_all();
}

void ThreadPool::finish() {
  for (unsigned turn = 0; unfinished_ != 0; ++turn) {
    if (!run_one_part()) wait_a_moment(turn);
  }
}

bool ThreadPool::run_one_part() {
  for (int left = untaken_; left > 0;) {
    if (!untaken_.compare_exchange_weak(left, left - 1)) continue;
    run_guarded([&] { work_(parts_ - left); });
    --unfinished_;
    return true;
  }
  return false;
}

void ThreadPool::worker_loop() {
  using Clock = std::chrono::steady_clock;
  // Waking takes as long as a small tile, so a worker spins for the next step or job.
  constexpr std::chrono::microseconds kSpinTime{500};
  constexpr std::chrono::milliseconds kBetweenMoves{10};
  Clock::time_point moved{};
  unsigned turn = 0;
  for (auto idle_since = Clock::now(); untaken_ != kStopped;) {
    if (const int core = ::sched_getcpu();
        core == starters_core_ && Clock::now() - moved > kBetweenMoves) {
      leave_core(core);
      moved = Clock::now();
    }
    if (run_one_part()) {
      idle_since = Clock::now();
      turn = 0;
    } else if (Clock::now() - idle_since < kSpinTime) {
      wait_a_moment(turn++);
    } else {
      untaken_.wait(0);
    }
  }
}

}  // namespace caper::tensor::core

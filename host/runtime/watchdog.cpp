#include "host/runtime/watchdog.hpp"
#include "host/base/error.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "host/base/threads.hpp"
#include "host/base/tsan.hpp"
#include "host/memory/signal_chain.hpp"

namespace caper::runtime {
namespace {

// It is ignored by default and debuggers let it pass, so it does no harm if the program takes it.
constexpr int kTickSignal = SIGURG;
// In the thread's processor time, which a suspended or starved run doesn't use.
constexpr long kFirstTickNs = 400'000'000;
constexpr long kTicksPerSecond = 10;
constexpr unsigned kSecondsBeforeTelling = 3;

// A handler reads this, and other TLS models may allocate on first use.
__attribute__((tls_model("initial-exec"))) thread_local Watchdog* own_watchdog = nullptr;
// For a crash on a thread that an AFU has started.
std::array<std::atomic<const Watchdog*>, 256> all_watchdogs{};
std::atomic<bool> crash_is_reported{false};

}  // namespace

void Watchdog::install() {
  [[maybe_unused]] static const bool installed = [] {
    memory::signal_chain::at_crash(on_crash);
    struct sigaction action{};
    if (::sigaction(kTickSignal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
      action.sa_handler = on_tick;
      action.sa_flags = SA_ONSTACK | SA_RESTART;
      ::sigaction(kTickSignal, &action, nullptr);
    }
    return std::atexit(on_exit) == 0;
  }();
}

Watchdog::Watchdog(const CardConfig& card) : card_(&card) {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* end = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &end, &size);
    pthread_attr_destroy(&attributes);
    stack_end_ = reinterpret_cast<std::uintptr_t>(end);
  }
  const stack_t stack{.ss_sp = &signal_stack_, .ss_flags = 0, .ss_size = sizeof signal_stack_};
  ::sigaltstack(&stack, &outer_signal_stack_);
  own_watchdog = this;
  for (std::atomic<const Watchdog*>& slot : all_watchdogs) {
    if (const Watchdog* none = nullptr; slot.compare_exchange_strong(none, this)) break;
  }

  // TSan doesn't know of this handler, which could interrupt it in the middle of its own work.
  if (tsan::is_present()) return;
  struct sigaction action{};
  if (::sigaction(kTickSignal, nullptr, &action) != 0 || action.sa_handler != on_tick) return;
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kTickSignal;
  event._sigev_un._tid = ::gettid();
  if (timer_t timer{}; ::timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0) timer_ = timer;
  sigset_t tick;
  sigemptyset(&tick);
  sigaddset(&tick, kTickSignal);
  pthread_sigmask(SIG_UNBLOCK, &tick, nullptr);
  feed();
}

Watchdog::~Watchdog() {
  own_watchdog = nullptr;
  if (timer_) ::timer_delete(*timer_);
  for (std::atomic<const Watchdog*>& slot : all_watchdogs) {
    if (slot == this) slot = nullptr;
  }
  ::sigaltstack(&outer_signal_stack_, nullptr);
  card().record->stall = {};
}

void Watchdog::feed() {
  constexpr itimerspec kTicks{.it_interval = {0, std::nano::den / kTicksPerSecond},
                              .it_value = {0, kFirstTickNs}};
  if (own_watchdog == nullptr) return;
  if (const auto timer = own_watchdog->timer_) ::timer_settime(*timer, 0, &kTicks, nullptr);
}

void Watchdog::watch(const CardConfig& card) {
  if (own_watchdog != nullptr) own_watchdog->card_.store(&card, std::memory_order_relaxed);
}

void Watchdog::on_tick(int /*number*/) {
  if (own_watchdog == nullptr) return;
  Watchdog& self = *own_watchdog;
  instrument::CardRecord& record = *self.card().record;
  const std::uint64_t cycle = record.statistics.simulated_cycles;
  if (std::exchange(self.cycle_at_tick_, cycle) != cycle) {
    self.ticks_in_cycle_ = 0;
    return;
  }
  const int saved_errno = errno;
  if (const CallStack stack(*self.card().module); stack.is_in_module()) {
    constexpr unsigned kTicks = kSecondsBeforeTelling * kTicksPerSecond;
    record.stall = {cycle, stack.module_calls(), ++self.ticks_in_cycle_ >= kTicks};
    if (self.ticks_in_cycle_ == kTicks) {
      ShortText text;
      text.add("the AFU has been stuck in one cycle for {} s", kSecondsBeforeTelling);
      stack.describe(text);
      text.add("; it may loop for ever");
      self.notify(text);
    }
  }
  errno = saved_errno;
}

void Watchdog::on_crash(const siginfo_t& info, bool is_fatal) {
  const bool is_raised_here = info.si_code == SI_TKILL && info.si_pid == ::getpid();
  if (info.si_code <= 0 && !is_raised_here) return;
  if (own_watchdog != nullptr) {
    if (crash_is_reported.exchange(true)) return;
    return own_watchdog->report_crash(info, CallStack(*own_watchdog->card().module));
  }
  // A program may handle faults of its own at a high rate.
  if (!is_fatal) return;
  for (const std::atomic<const Watchdog*>& slot : all_watchdogs) {
    const Watchdog* watchdog = slot;
    if (watchdog == nullptr) continue;
    const CallStack stack(*watchdog->card().module);
    if (stack.is_in_module() && !crash_is_reported.exchange(true))
      watchdog->report_crash(info, stack);
  }
}

void Watchdog::report_crash(const siginfo_t& info, const CallStack& stack) const {
  ShortText text;
  text.add("the AFU crashed with SIG{}", ::sigabbrev_np(info.si_signo));
  if (info.si_code > 0 && info.si_code != SI_KERNEL && info.si_signo == SIGSEGV) {
    const auto address = reinterpret_cast<std::uintptr_t>(info.si_addr);
    if (stack_end_ - address <= kStackGuardBytes) {
      text.add(" (stack overflow)");
    } else {
      text.add(" (bad address {:#x})", address);
    }
  }
  stack.describe(text);
  if (!stack.is_in_module()) {
    text.add(", outside its own code: it may have called a bad pointer or overwritten memory");
  }
  fail(text);
}

// Otherwise the program would seem to have ended well.
void Watchdog::on_exit() {
  if (own_watchdog == nullptr || crash_is_reported.exchange(true)) return;
  ShortText text;
  text.add("the AFU called exit()");
  CallStack(*own_watchdog->card().module).describe(text);
  own_watchdog->fail(text);
  ::_exit(kStatusSimulationFailed);
}

void Watchdog::notify(const ShortText& text) const {
  ShortText line;
  line.add("caper: {}: {:.900}\n", card().name, text.view());
  std::ignore = ::write(STDERR_FILENO, line.view().data(), line.view().size());
}

void Watchdog::fail(const ShortText& text) const {
  card().record->failure.assign(text.view());
  card().record->crashed = true;
  notify(text);
}

}  // namespace caper::runtime

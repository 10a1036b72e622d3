// Compiled without sanitizers, which call sigaction before they are ready.
#include "host/memory/signal_chain.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "host/base/blocked_signals.hpp"
#include "host/memory/guard.hpp"
#include "host/memory/symbol_rebinding.hpp"

// The C library's own, under its second name.
extern "C" int libc_sigaction(int, const struct sigaction*,
                              struct sigaction*) __asm__("__sigaction");

namespace caper::memory::signal_chain {
namespace {

constexpr int kCrashSignals[]{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
// Those of host/api/interpose.cpp.
constexpr const char* kInterposed[]{"sigaction",   "signal",        "bsd_signal", "ssignal",
                                    "sysv_signal", "__sysv_signal", "sigset",     "sigignore"};

std::array<struct sigaction, SIGSEGV + 1> program_actions;
pid_t installed_in = 0;
bool rebound = false;
std::atomic_flag locked;
std::atomic<bool> interposer_reached{false};
std::atomic<void (*)()> death_hook{nullptr};
std::atomic<CrashHook> crash_hook{nullptr};
std::atomic<FaultServer> fault_server{nullptr};

struct sigaction& program_action(int number) {
  return program_actions[static_cast<std::size_t>(number)];
}

/// A lock that a signal handler can take, since no handler can interrupt its holder.
class Lock {
 public:
  Lock() {
    while (locked.test_and_set(std::memory_order_acquire)) sched_yield();
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { locked.clear(std::memory_order_release); }

 private:
  BlockedSignals blocked_;
};

void restore_default(int number) {
  if (void (*hook)() = death_hook.load()) hook();
  struct sigaction action{};
  action.sa_handler = SIG_DFL;
  libc_sigaction(number, &action, nullptr);
}

struct sigaction take_program_action(int number) {
  const Lock lock;
  const struct sigaction action = program_action(number);
  if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) {
    program_action(number).sa_handler = SIG_DFL;
  }
  return action;
}

void on_fault(int number, siginfo_t* info, void* context) {
  const bool sent = info->si_code <= 0;
  if (!sent && (number == SIGSEGV || number == SIGBUS)) guard::escape_if_active();

  const int saved_errno = errno;
  const FaultServer server = fault_server.load();
  if (!sent && number == SIGSEGV && server != nullptr && server(*info, context)) {
    errno = saved_errno;
    return;
  }
  const struct sigaction action = take_program_action(number);
  const bool is_fatal = action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN;
  if (const CrashHook hook = crash_hook.load()) hook(*info, is_fatal);
  if (action.sa_handler == SIG_IGN && sent) return;
  if (is_fatal) {
    // Returning repeats the faulting instruction, so the core dump is the program's own.
    restore_default(number);
    if (sent) raise(number);
    return;
  }
  sigset_t mask = action.sa_mask;
  if ((action.sa_flags & SA_NODEFER) == 0) sigaddset(&mask, number);
  pthread_sigmask(SIG_BLOCK, &mask, nullptr);
  errno = saved_errno;
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

void on_fatal_signal(int number, siginfo_t* info, void* /*context*/) {
  // A program that took this handler for the default, and now chains to it, expects no death. A
  // fault would only come again.
  struct sigaction current{};
  libc_sigaction(number, nullptr, &current);
  const bool is_chained = current.sa_sigaction != on_fatal_signal;
  if (is_chained && !is_shared(number)) return;
  // If it has put this handler back with signal(), or called it as a plain one, `info` is junk.
  if (!is_chained && is_shared(number) && (current.sa_flags & SA_SIGINFO) != 0) {
    if (info->si_code > 0 && (number == SIGSEGV || number == SIGBUS)) guard::escape_if_active();
    if (const CrashHook hook = crash_hook.load()) hook(*info, true);
  }
  restore_default(number);
  raise(number);
}

void catch_if_default(int number) {
  struct sigaction action{};
  if (libc_sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | (is_shared(number) ? SA_NODEFER : 0);
  libc_sigaction(number, &action, nullptr);
}

// Asked by calling, not by comparing addresses: a sanitizer may stand between the program and us.
bool interposer_is_bound() {
  // Under RTLD_DEEPBIND or dlmopen, the default scope would not be the program's.
  static void* const program = dlopen(nullptr, RTLD_LAZY);
  auto* const lookup = reinterpret_cast<decltype(&libc_sigaction)>(dlsym(program, "sigaction"));
  struct sigaction ignored{};
  if (lookup != nullptr) lookup(SIGSEGV, nullptr, &ignored);
  return interposer_reached.load();
}

void adopt_in_child() {
  locked.clear();
  installed_in = getpid();
}

void take_over(int number) {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART;
  libc_sigaction(number, &action, &program_action(number));
}

bool is_taken_over(int number) {
  struct sigaction current{};
  libc_sigaction(number, nullptr, &current);
  return current.sa_sigaction == on_fault && (current.sa_flags & SA_SIGINFO) != 0;
}

bool install_once() {
  if (!interposer_is_bound()) {
    if (!rebind_libc_functions(kInterposed) || !interposer_is_bound()) return false;
    rebound = true;
  }
  pthread_atfork(nullptr, nullptr, adopt_in_child);
  const Lock lock;
  for (const int number : kCrashSignals) take_over(number);
  installed_in = getpid();
  return true;
}

}  // namespace

bool install() {
  static const bool installed = install_once();
  return installed;
}

bool is_rebound() { return install() && rebound; }

bool handles_faults() { return is_taken_over(SIGSEGV) && is_taken_over(SIGBUS); }

bool is_shared(int number) {
  return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
         number == SIGABRT;
}

int interposed_sigaction(int number, const struct sigaction* action, struct sigaction* previous) {
  if (!is_shared(number)) return libc_sigaction(number, action, previous);
  interposer_reached.store(true);
  // The caller's memory is touched outside the lock, where a bad pointer crashes in the usual way.
  struct sigaction wanted{};
  struct sigaction old{};
  if (action != nullptr) wanted = *action;
  {
    const Lock lock;
    // A vfork child shares these variables with its parent, but has handlers of its own. A handler
    // that was set past this function is the one to replace.
    if (installed_in != getpid() || (rebound && !is_taken_over(number))) {
      if (libc_sigaction(number, action != nullptr ? &wanted : nullptr, &old) != 0) return -1;
    } else {
      old = program_action(number);
      if (action != nullptr && wanted.sa_sigaction != on_fault) program_action(number) = wanted;
    }
  }
  if (previous != nullptr) *previous = old;
  return 0;
}

void before_death(void (*hook)()) {
  death_hook.store(hook);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ}) {
    catch_if_default(number);
  }
}

void serve_faults(FaultServer server) {
  fault_server.store(server);
  if (install()) return;
  const Lock lock;
  take_over(SIGSEGV);
  struct sigaction& before = program_action(SIGSEGV);
  if (before.sa_sigaction == on_fatal_signal) before.sa_handler = SIG_DFL;
}

void at_crash(CrashHook hook) {
  crash_hook.store(hook);
  if (install()) return;
  for (const int number : kCrashSignals) catch_if_default(number);
}

}  // namespace caper::memory::signal_chain

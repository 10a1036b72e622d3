// The C library's ways to set a signal handler, routed through the signal chain. Unless the program
// links this library directly, so that it precedes libc, signal_chain.cpp binds them by their
// names. Compiled without sanitizers, which call these before they are ready.
#include <dlfcn.h>

#include <cerrno>
#include <csignal>

#include "host/memory/signal_chain.hpp"

namespace {

using caper::memory::signal_chain::interposed_sigaction;
using caper::memory::signal_chain::is_shared;

sighandler_t replace_handler(int number, sighandler_t handler, unsigned flags) {
  if (handler == SIG_ERR) {
    errno = EINVAL;
    return SIG_ERR;
  }
  struct sigaction action{};
  struct sigaction previous{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  return interposed_sigaction(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

// Found at load time, as dlsym isn't safe in a handler. It alone knows what siginterrupt has set.
sighandler_t (*libc_signal)(int, sighandler_t) = nullptr;

__attribute__((constructor)) void find_libc_signal() {
  libc_signal = reinterpret_cast<decltype(libc_signal)>(dlsym(RTLD_NEXT, "signal"));
}

}  // namespace

// Labels give the exported names, because <csignal> renames and deprecates some of them.
#define CAPER_EXPORT_AS(name) __asm__(name) __attribute__((visibility("default")))
#define CAPER_ALIAS(name, target) CAPER_EXPORT_AS(name) __attribute__((alias(target)))

extern "C" {

int caper_sigaction(int, const struct sigaction*, struct sigaction*) CAPER_EXPORT_AS("sigaction");
sighandler_t caper_signal(int, sighandler_t) CAPER_EXPORT_AS("signal");
sighandler_t caper_sysv_signal(int, sighandler_t) CAPER_EXPORT_AS("sysv_signal");
sighandler_t caper_sigset(int, sighandler_t) CAPER_EXPORT_AS("sigset");
int caper_sigignore(int) CAPER_EXPORT_AS("sigignore");

int caper_sigaction(int number, const struct sigaction* action, struct sigaction* previous) {
  return interposed_sigaction(number, action, previous);
}

sighandler_t caper_signal(int number, sighandler_t handler) {
  if (!is_shared(number) && libc_signal != nullptr) return libc_signal(number, handler);
  return replace_handler(number, handler, SA_RESTART);
}

sighandler_t caper_sysv_signal(int number, sighandler_t handler) {
  return replace_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

sighandler_t caper_sigset(int number, sighandler_t handler) {
  sigset_t only;
  sigset_t blocked;
  sigemptyset(&only);
  if (sigaddset(&only, number) != 0) return SIG_ERR;
  struct sigaction current{};
  if (interposed_sigaction(number, nullptr, &current) != 0) return SIG_ERR;
  if (handler != SIG_HOLD && replace_handler(number, handler, 0) == SIG_ERR) return SIG_ERR;
  pthread_sigmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &only, &blocked);
  return sigismember(&blocked, number) == 1 ? SIG_HOLD : current.sa_handler;
}

int caper_sigignore(int number) { return replace_handler(number, SIG_IGN, 0) == SIG_ERR ? -1 : 0; }

sighandler_t caper_bsd_signal(int, sighandler_t) CAPER_ALIAS("bsd_signal", "signal");
sighandler_t caper_ssignal(int, sighandler_t) CAPER_ALIAS("ssignal", "signal");
sighandler_t caper_strict_signal(int, sighandler_t) CAPER_ALIAS("__sysv_signal", "sysv_signal");
}

#include "tools/lib/recording/replay/player.hpp"

#include <sys/mman.h>

#include <csignal>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "host/runtime/simulation.hpp"
#include "tools/lib/results/status_line.hpp"
#include "tools/lib/system/signal_sets.hpp"

namespace caper::tool::recording {
namespace {

ReplayProgress* shared_progress = nullptr;

/// Without the heap, which the AFU may have spoilt.
[[noreturn]] void report_and_exit(const char* what, int signal) {
  results::clear_status_line();
  std::array<char, 200> line{};
  const auto end = fmt::format_to_n(
      line.data(), line.size(), "caper: card{}: the AFU {} in cycle {} or soon after\n",
      shared_progress->card.load(), what, shared_progress->presented.load());
  [[maybe_unused]] const ssize_t written =
      ::write(STDERR_FILENO, line.data(), std::min(end.size, line.size()));
  raise_unhandled(signal);
  ::_exit(128 + signal);
}

void give_up(int /*signal*/) {
  report_and_exit("doesn't stop: it loops", shared_progress->stop_signal);
}

void ask_to_stop(int signal) {
  static volatile std::sig_atomic_t asked_before = 0;
  if (asked_before != 0) give_up(signal);
  asked_before = 1;
  shared_progress->stop_signal = signal;
  ::alarm(runtime::Simulation::kStopLimit.count());
}

}  // namespace

ReplayProgress& install_signal_handlers() {
  void* shared = ::mmap(nullptr, sizeof(ReplayProgress), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) refuse("can't make shared memory: {}", errno_text(errno));
  shared_progress = new (shared) ReplayProgress;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, ask_to_stop) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGALRM, give_up);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL}) {
    std::signal(signal, [](int number) { report_and_exit("crashes", number); });
  }
  return *shared_progress;
}

}  // namespace caper::tool::recording

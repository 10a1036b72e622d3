#include "tools/lib/launch/attach/watchdog.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <csignal>

#include "host/base/blocked_signals.hpp"
#include "host/base/error.hpp"
#include "tools/lib/system/running_time.hpp"

namespace caper::tool::launch {
namespace {

// For an AFU that is blocked in a call, and so uses no processor time.
constexpr int kMostSamplesOverdue = 150;

std::atomic<int> stop_signal{0};

}  // namespace

AttachWatchdog::AttachWatchdog(CardSet& cards, std::optional<std::chrono::duration<double>> timeout)
    : cards_(cards), timeout_(timeout) {
  // So that the AFU is detached, and the waveform whole, however this command is told to end.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    const auto note = [](int number) { stop_signal = number; };
    if (std::signal(signal, note) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  const BlockedSignals for_the_thread;
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

std::optional<Termination> AttachWatchdog::due() const {
  if (stop_signal != 0) return Termination{.signal = stop_signal};
  return timed_out_ ? std::optional(Termination{.timed_out = true}) : std::nullopt;
}

std::string AttachWatchdog::explanation() const {
  return stop_signal == 0 && timeout_ ? fmt::format("timed out after {} s", timeout_->count()) : "";
}

void AttachWatchdog::watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any pause;
  const auto is_over = [&stop] { return stop.stop_requested(); };
  int samples_overdue = 0;
  for (RunningTime time; !pause.wait_for(lock, stop, RunningTime::kSampleInterval, is_over);) {
    const RunningTime::Seconds took = time.sample();
    if (timeout_ && took > *timeout_) timed_out_ = true;
    std::optional<Termination> termination = due();
    if (!termination || (!cards_.has_stuck_afu() && ++samples_overdue < kMostSamplesOverdue))
      continue;
    if (termination->timed_out) say(explanation());
    cards_.print_activities();
    termination->wall_time = took;
    std::_Exit(cards_.finish(*termination));
  }
}

}  // namespace caper::tool::launch

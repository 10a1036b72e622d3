#include "attach/early_end.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <csignal>

#include "host/base/blocked_signals.hpp"
#include "host/base/error.hpp"
#include "system/running_time.hpp"

namespace caper::tool {
namespace {

// For an AFU that is blocked in a call, and so uses no processor time.
constexpr int kMostLooksOverdue = 150;

std::atomic<int> stop_signal{0};

}  // namespace

EarlyEnd::EarlyEnd(Cards& cards, std::optional<std::chrono::duration<double>> timeout)
    : cards_(cards), timeout_(timeout) {
  // So that the AFU is detached, and the waveform whole, however this command is told to end.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    const auto note = [](int number) { stop_signal = number; };
    if (std::signal(signal, note) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  const BlockedSignals for_the_thread;
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

std::optional<Ending> EarlyEnd::due() const {
  if (stop_signal != 0) return Ending{.signal = stop_signal};
  return timed_out_ ? std::optional(Ending{.timed_out = true}) : std::nullopt;
}

std::string EarlyEnd::explanation() const {
  return stop_signal == 0 && timeout_ ? fmt::format("timed out after {} s", timeout_->count()) : "";
}

void EarlyEnd::watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any pause;
  const auto is_over = [&stop] { return stop.stop_requested(); };
  int looks_overdue = 0;
  for (RunningTime time; !pause.wait_for(lock, stop, RunningTime::kLookInterval, is_over);) {
    const RunningTime::Seconds took = time.look();
    if (timeout_ && took > *timeout_) timed_out_ = true;
    std::optional<Ending> ending = due();
    if (!ending || (!cards_.has_stuck_afu() && ++looks_overdue < kMostLooksOverdue)) continue;
    if (ending->timed_out) say(explanation());
    cards_.print_activities();
    ending->took = took;
    std::_Exit(cards_.conclude(*ending));
  }
}

}  // namespace caper::tool

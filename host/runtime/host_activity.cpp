#include "host/runtime/host_activity.hpp"

#include <algorithm>
#include <ctime>

#include "host/base/threads.hpp"

namespace caper::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kBetweenActivityLooks = 5ms;
constexpr auto kActiveAfterRun = 20ms;
// A program that wakes this often, and as regularly, is taken to be polling with sleeps.
constexpr auto kLongestPeriod = 1500ms;
constexpr unsigned kRegularWakeUps = 3;

}  // namespace

bool HostActivity::is_active(Clock::time_point now) {
  if (now - last_look_ >= kBetweenActivityLooks) {
    last_look_ = now;
    if (has_run()) note_run(now);
  }
  return now < active_until_;
}

void HostActivity::note_run(Clock::time_point now) {
  const Clock::duration gap = now - std::exchange(last_run_, now);
  active_until_ = std::max(active_until_, now + kActiveAfterRun);
  if (gap < kActiveAfterRun) return;
  const bool is_regular = gap <= kLongestPeriod && gap < 2 * period_ && period_ < 2 * gap;
  regular_wake_ups_ = is_regular ? regular_wake_ups_ + 1 : 1;
  period_ = gap;
  if (regular_wake_ups_ >= kRegularWakeUps) active_until_ = now + gap + gap / 4 + kActiveAfterRun;
}

bool HostActivity::has_run() {
  clockid_t clock = CLOCK_PROCESS_CPUTIME_ID;
  if (process_ != 0 && ::clock_getcpuclockid(process_, &clock) != 0) return false;
  const auto of_cards = [this] { return process_ == 0 ? card_threads_time() : 0ns; };
  // The cards run on between the readings, so these only bound the program's own time.
  const std::chrono::nanoseconds cards_before = of_cards();
  const std::chrono::nanoseconds all = time_on(clock);
  if (all - of_cards() <= most_time_used_) return false;
  most_time_used_ = all - cards_before;
  return true;
}

}  // namespace caper::runtime

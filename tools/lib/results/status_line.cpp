#include "tools/lib/results/status_line.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>

#include "host/base/blocked_signals.hpp"
#include "host/memory/signal_chain.hpp"
#include "tools/lib/results/figures.hpp"
#include "tools/lib/system/signal_sets.hpp"

namespace caper::tool::results {
namespace {

using namespace std::chrono_literals;

constexpr auto kBeforeFirstLine = 1s;
constexpr auto kBetweenLines = 250ms;
// After so many without a cycle, the row is cleared.
constexpr int kIdleRedraws = 8;

/// The terminal's height when the row was taken, or 0 while it is not.
std::atomic<unsigned> taken_at_rows{0};

void send(std::string_view codes) {
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, codes.data(), codes.size());
}

void clear_row_and_reraise(int signal) {
  clear_status_line();
  raise_unhandled(signal);
  std::signal(signal, clear_row_and_reraise);
}

/// For Ctrl-Z, and for the crash of an AFU that runs in this process.
void clear_row_on_signals() {
  memory::signal_chain::before_death(clear_status_line);
  struct sigaction before{};
  if (::sigaction(SIGTSTP, nullptr, &before) == 0 && before.sa_handler == SIG_DFL) {
    std::signal(SIGTSTP, clear_row_and_reraise);
  }
}

void draw(const std::string& text) {
  winsize size{};
  // A job in the background must not draw on the terminal.
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 ||
      (foreground != -1 && foreground != ::getpgrp()))
    return;
  const unsigned rows = size.ws_row != 0 ? size.ws_row : 24;
  const unsigned columns = size.ws_col != 0 ? size.ws_col : 80;
  if (rows < 3) return;
  std::string codes;
  if (taken_at_rows.exchange(rows) != rows) {
    // Down and up again scrolls if the cursor was in the last row.
    codes = fmt::format("\0337\033[r\0338\033[J\033D\033[A\0337\033[1;{}r\0338", rows - 1);
  }
  send(fmt::format("{}\0337\033[{};1H\033[m\033[2K{:.{}}\0338", codes, rows, text, columns - 1));
}

std::string rate_of(double per_second) {
  if (per_second >= 1e9) return fmt::format("{:.1f} billion", per_second / 1e9);
  if (per_second >= 1e6) return fmt::format("{:.1f} million", per_second / 1e6);
  return grouped(static_cast<std::uint64_t>(per_second));
}

void keep_drawing(const std::stop_token& stop, const std::function<StatusSample()>& take_sample) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any pause;
  const auto sleep = [&](auto time) {
    return !pause.wait_for(lock, stop, time, [&stop] { return stop.stop_requested(); });
  };
  if (!sleep(kBeforeFirstLine - kBetweenLines)) return;
  StatusSample before = take_sample();
  auto then = std::chrono::steady_clock::now();
  for (int still = kIdleRedraws; sleep(kBetweenLines);) {
    const StatusSample sample = take_sample();
    const auto now = std::chrono::steady_clock::now();
    const std::uint64_t cycles = sample.cycles - std::exchange(before, sample).cycles;
    const std::chrono::duration<double> took = now - std::exchange(then, now);
    still = cycles != 0 ? 0 : std::min(still + 1, kIdleRedraws);
    if (still == kIdleRedraws) {
      clear_status_line();
    } else {
      draw(fmt::format("caper: {}, {} a second, {} in flight", counted(sample.cycles, "cycle"),
                       rate_of(static_cast<double>(cycles) / took.count()),
                       counted(sample.in_flight, "command")));
    }
  }
  clear_status_line();
}

bool has_terminal_to_itself() {
  const char* kind = std::getenv("TERM");
  struct stat output{};
  // What reads the pipe, such as a pager, may be using the terminal.
  const bool piped = ::fstat(STDOUT_FILENO, &output) == 0 &&
                     (S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode));
  return ::isatty(STDERR_FILENO) != 0 && !piped &&
         (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

void clear_status_line() {
  // Setting the scrolling region moves the cursor, so that is saved.
  if (taken_at_rows.exchange(0) != 0) send("\0337\033[r\033[999;1H\033[2K\0338");
}

StatusLine::StatusLine(bool quiet, std::function<StatusSample()> take_sample) {
  if (quiet || !has_terminal_to_itself()) return;
  clear_row_on_signals();
  const BlockedSignals for_the_thread;
  thread_ = std::jthread(keep_drawing, std::move(take_sample));
}

}  // namespace caper::tool::results

#include "tools/infer/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "host/base/outputs.hpp"

namespace caper::infer {

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    shown += code < ' ' || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return shown;
}

void print(std::string_view text) { write_to(STDOUT_FILENO, "to standard output", text); }

void say(std::string_view line) {
  std::fputs(("caper: " + printable(line) + "\n").c_str(), stderr);
}

Progress::Progress(std::string what, bool quiet)
    : what_(std::move(what)), quiet_(quiet), terminal_(::isatty(STDERR_FILENO) != 0) {}

void Progress::show(std::size_t done, std::size_t total) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (quiet_ || ((drawn_ || !terminal_) && now - last_ < (terminal_ ? 100ms : 2s))) return;
  last_ = now;
  drawn_ = terminal_;
  const std::string line = fmt::format(
      "{}caper: {} of {} {}, after {:.0f} s{}", terminal_ ? "\r" : "", done, total, what_,
      std::chrono::duration<double>(now - start_).count(), terminal_ ? "\033[K" : "\n");
  std::fputs(line.c_str(), stderr);
}

void Progress::clear() {
  if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace caper::infer

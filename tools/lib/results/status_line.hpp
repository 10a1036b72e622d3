#pragma once

#include <cstdint>
#include <functional>
#include <thread>

namespace caper::tool::results {

struct StatusSample {
  std::uint64_t cycles = 0;
  std::uint64_t in_flight = 0;
};

/// While it lives and cycles pass, the terminal's bottom row shows them. That row is taken out of
/// the scrolling, so the program's own output stays whole. Without a terminal it does nothing.
class StatusLine {
 public:
  /// `take_sample` is called on another thread.
  StatusLine(bool quiet, std::function<StatusSample()> take_sample);

 private:
  std::jthread thread_;
};

/// Safe in a signal handler.
void clear_status_line();

}  // namespace caper::tool::results

#pragma once

#include <cstdint>
#include <functional>
#include <thread>

namespace caper::tool {

struct Pulse {
  std::uint64_t cycles = 0;
  std::uint64_t in_flight = 0;
};

/// While it lives and cycles pass, the terminal's bottom row shows them. That row is taken out of
/// the scrolling, so the program's own output stays whole. Without a terminal it does nothing.
class LiveLine {
 public:
  /// `take_pulse` is called on another thread.
  LiveLine(bool quiet, std::function<Pulse()> take_pulse);

 private:
  std::jthread thread_;
};

/// Safe in a signal handler.
void give_back_live_line();

}  // namespace caper::tool

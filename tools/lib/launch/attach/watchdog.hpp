#pragma once

#include <atomic>
#include <thread>

#include "tools/lib/launch/card_set.hpp"

namespace caper::tool::launch {

/// Watches for the time-out, and for the signals that end `caper attach`. If the card then doesn't
/// stop, because its AFU is stuck in one cycle, this finishes the run and ends the process.
class AttachWatchdog {
 public:
  AttachWatchdog(CardSet& cards, std::optional<std::chrono::duration<double>> timeout);

  /// Nothing while the run may go on.
  [[nodiscard]] std::optional<Termination> due() const;
  /// A line about it; empty for a signal.
  [[nodiscard]] std::string explanation() const;

 private:
  void watch(const std::stop_token& stop);

  CardSet& cards_;
  std::optional<std::chrono::duration<double>> timeout_;
  std::atomic<bool> timed_out_{false};
  std::jthread thread_;
};

}  // namespace caper::tool::launch

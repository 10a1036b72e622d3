#pragma once

#include <chrono>
#include <optional>

#include "system/commands.hpp"

namespace caper::tool {

struct Termination {
  int exit_code = 0;
  int signal = 0;  ///< The one that ended the program, or 0.
  bool timed_out = false;
  std::chrono::duration<double> wall_time{};
};

/// Runs a program with this process's streams and environment, and passes on the signals sent to
/// this one. A time-out, or an ending by signal, also ends what the program started.
/// `on_timeout` is called while the program still runs.
Termination supervise(const Arguments& program,
                      std::optional<std::chrono::duration<double>> timeout,
                      const std::function<void()>& on_timeout);

/// Ends this process by a signal, so that a shell sees what it would have seen of the program.
[[noreturn]] void exit_by_signal(int signal);

}  // namespace caper::tool

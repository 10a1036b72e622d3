#pragma once

#include <chrono>
#include <optional>

#include "tools/lib/system/subprocess.hpp"
#include "tools/lib/system/termination.hpp"

namespace caper::tool::launch {

/// Runs a program with this process's streams and environment, and passes on the signals sent to
/// this one. A time-out, or death by a signal, also ends what the program started.
/// `on_timeout` is called while the program still runs.
Termination supervise(const Arguments& program,
                      std::optional<std::chrono::duration<double>> timeout,
                      const std::function<void()>& on_timeout);

}  // namespace caper::tool::launch

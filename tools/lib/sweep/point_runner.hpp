// Runs points, each under a process of its own that outlives the sweep just long enough to end it.
#pragma once

#include <functional>

#include "tools/lib/sweep/folder.hpp"

namespace caper::tool::sweep {

/// Why the points were not all run, if they weren't.
struct StopReason {
  int signal = 0;
  std::string refusal;
};

/// Runs the points with these indices, `jobs` at a time, and calls `ended` after each. One that
/// is cut short leaves no statistics. The signals that stop it stay blocked afterwards. `held` is
/// a lock that the points' processes must not keep.
StopReason run_points(const Folder& folder, const Plan& plan,
                      const std::vector<std::size_t>& indices, std::size_t jobs, const Lock& held,
                      const std::function<void(std::size_t)>& ended);

}  // namespace caper::tool::sweep

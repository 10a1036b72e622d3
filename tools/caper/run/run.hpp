#pragma once

#include <chrono>
#include <optional>

#include "profile/profile.hpp"
#include "system/commands.hpp"
#include "system/installation.hpp"

namespace caper::tool {

inline constexpr int kStatusRefused = 2;
inline constexpr int kStatusTimedOut = 124;
inline constexpr int kStatusSimulationFailed = 125;

struct RunOptions {
  Arguments specs;
  Arguments program;
  std::optional<fs::path> wave;
  psl::Cycle wave_from = 0;
  psl::Cycle wave_to = psl::kNever;
  std::optional<fs::path> statistics;
  std::optional<std::chrono::duration<double>> timeout;
  Profile profile;
  bool speed_is_chosen = false;
  bool quiet = false;
};

/// `caper run`. Returns the exit status, unless it ends this process by the program's signal.
int run(const RunOptions& options);

}  // namespace caper::tool

#pragma once

#include "sweep/plan.hpp"

namespace caper::tool::sweep {

struct Options {
  enum class Action : std::uint8_t { Run, Emit, Collect, RunOnePoint };

  Action action = Action::Run;
  fs::path folder;
  Workload workload;
  GridRequest grid;
  std::string timeout;
  std::string point;
  std::size_t jobs = 1;
  bool fresh = false;
  bool retry = false;
};

/// Nothing if it printed help instead.
std::optional<Options> parse_options(const Arguments& arguments);

}  // namespace caper::tool::sweep

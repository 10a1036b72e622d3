// Brings a command line and a folder together, before any point runs.
#pragma once

#include "tools/lib/sweep/result.hpp"
#include "tools/lib/sweep/sweep.hpp"

namespace caper::tool::sweep {

struct OpenSweep {
  Lock lock;
  Sweep sweep;
};

/// Checks everything, builds the AFUs, and writes the plan. Refuses a folder that another sweep is
/// using, or whose results are not of this workload.
OpenSweep open_sweep(const Options& options);

}  // namespace caper::tool::sweep

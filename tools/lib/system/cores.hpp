#pragma once

#include <sched.h>

namespace caper::tool::inline system {

inline unsigned usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0
             ? static_cast<unsigned>(CPU_COUNT(&cores))
             : 1;
}

}  // namespace caper::tool::inline system

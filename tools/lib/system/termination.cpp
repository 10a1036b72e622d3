#include "tools/lib/system/termination.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tools/lib/system/signal_sets.hpp"

namespace caper::tool::inline system {

void exit_by_signal(int signal) {
  // The program has left its own core dump, which this process's would overwrite.
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::prctl(PR_SET_DUMPABLE, 0);
  raise_unhandled(signal);
  ::_exit(128 + signal);
}

}  // namespace caper::tool::inline system

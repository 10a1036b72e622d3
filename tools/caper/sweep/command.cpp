#include "sweep/command.hpp"

#include "system/refusal.hpp"

namespace caper::tool {

int sweep_command(const Arguments& /*arguments*/) { refuse("this build has no `caper sweep`"); }

}  // namespace caper::tool

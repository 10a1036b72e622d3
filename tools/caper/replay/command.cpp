#include "replay/command.hpp"

#include "system/refusal.hpp"

namespace caper::tool {

int replay_command(const Arguments& /*arguments*/) { refuse("this build has no `caper replay`"); }

}  // namespace caper::tool

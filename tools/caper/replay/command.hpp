#pragma once

#include "system/commands.hpp"

namespace caper::tool {

/// `caper replay`. Returns the exit status.
int replay_command(const Arguments& arguments);

}  // namespace caper::tool

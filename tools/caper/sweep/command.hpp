#pragma once

#include "system/commands.hpp"

namespace caper::tool {

/// `caper sweep`. Returns the exit status.
int sweep_command(const Arguments& arguments);

}  // namespace caper::tool

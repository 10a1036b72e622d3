#pragma once

#include "system/commands.hpp"

namespace caper::tool {

/// `caper report`. Returns the exit status.
int report_command(const Arguments& arguments);

}  // namespace caper::tool

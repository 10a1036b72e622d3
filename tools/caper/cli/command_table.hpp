#pragma once

#include <span>

#include "system/commands.hpp"

namespace caper::tool {

struct Command {
  const char* name;
  const char* usage;  ///< What follows the name.
  const char* about;
  /// Takes the arguments after the name, and gives the exit status.
  int (*run)(const Arguments&);
};

/// In the order of `caper --help`.
std::span<const Command> command_table();

}  // namespace caper::tool

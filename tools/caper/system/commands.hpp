// Runs other programs from argument lists. No shell is involved, so a name is never code.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/base/words.hpp"

namespace caper::tool {

struct Outcome {
  bool ok = false;
  std::string output;
  std::string errors;
};

/// Where a command runs. By default, as this process does.
struct Placement {
  pid_t process_group = 0;
  std::string temporary_directory{};
};

/// Refuses a program that can't be started.
Outcome run_command(const Arguments& command, const Placement& placement = {});

/// Runs as many at once as there are cores, calling `finished` with each index. Returns the first
/// failure, after which it starts no more, or else an ok outcome with all of their warnings.
Outcome run_commands(const std::vector<Arguments>& commands,
                     const std::function<void(std::size_t)>& finished, const Placement& placement);

/// The file that running `program` would execute, or nothing.
std::optional<std::string> find_program(const std::string& program);

/// The null-terminated form that exec wants. It points into `arguments`.
std::vector<char*> to_argv(const Arguments& arguments);

}  // namespace caper::tool

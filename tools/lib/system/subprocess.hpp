// Runs other programs from argument lists. No shell is involved, so a name is never code.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/base/words.hpp"

namespace caper::tool::inline system {

struct ProcessResult {
  bool ok = false;
  std::string output;
  std::string errors;
};

/// Where a command runs. By default, as this process does.
struct SpawnOptions {
  pid_t process_group = 0;
  std::string temporary_directory{};
};

/// Refuses a program that can't be started.
ProcessResult run_process(const Arguments& command, const SpawnOptions& spawn_options = {});

/// Runs as many at once as there are cores, calling `finished` with each index. Returns the first
/// failure, after which it starts no more, or else an ok outcome with all of their warnings.
ProcessResult run_processes(const std::vector<Arguments>& commands,
                            const std::function<void(std::size_t)>& finished,
                            const SpawnOptions& spawn_options);

/// The file that running `program` would execute, or nothing.
std::optional<std::string> find_program(const std::string& program);

/// The null-terminated form that exec wants. It points into `arguments`.
std::vector<char*> to_argv(const Arguments& arguments);

}  // namespace caper::tool::inline system

// Runs other programs from argument lists. No shell is involved, so a name is never code.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace caper::tool {

using Arguments = std::vector<std::string>;

struct Outcome {
  bool ok = false;
  std::string output;
  std::string errors;
};

/// Refuses a program that can't be started.
Outcome run_command(const Arguments& command);

/// Runs as many at once as there are cores, calling `finished` with each index. Returns the first
/// failure, after which it starts no more, or else an ok outcome.
Outcome run_commands(const std::vector<Arguments>& commands,
                     const std::function<void(std::size_t)>& finished);

/// The null-terminated form that exec wants. It points into `arguments`.
std::vector<char*> to_argv(const Arguments& arguments);

Arguments split_at_spaces(const std::string& text);

inline void append(Arguments& to, const Arguments& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace caper::tool

#include "host/base/refusal.hpp"
#include "host/runtime/module_loader.hpp"
#include "tools/caper/command_line.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::cli {
namespace {

int execute_list(const CommandLine& line) {
  if (!line.words().empty()) refuse("`caper list` takes no arguments");
  const std::vector<std::string> names = runtime::builtin_names(builtin_directory());
  std::size_t width = 0;
  for (const std::string& name : names) width = std::max(width, name.size());
  for (const std::string& name : names) {
    const fs::path about = builtin_directory() / (name + ".txt");
    fmt::print("{:<{}}  {}", name, width, fs::exists(about) ? read_file(about) : "\n");
  }
  return 0;
}

}  // namespace

Command list_command() {
  return {.name = "list",
          .short_usage = "",
          .summary = "list the built-in AFUs",
          .usage = "",
          .about = "Lists the built-in AFUs.\n",
          .flags = {},
          .execute = execute_list};
}

}  // namespace caper::tool::cli

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>
#include <exception>

#include "build/coroutine_check.hpp"
#include "cli/command_table.hpp"
#include "cli/completion.hpp"
#include "host/base/error.hpp"
#include "run/cards.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

void print_help() {
  fmt::print("Caper simulates a CAPI accelerator (an AFU) attached to an ordinary program.\n\n");
  fmt::print("Usage:\n");
  for (const Command& command : command_table()) {
    fmt::print("  caper {:<42} {}\n", fmt::format("{} {}", command.name, command.usage),
               command.about);
  }
  fmt::print(R"(  caper --version

SPEC is a module, a built-in name, a C++ or RTL file, or a .f file list.
`caper COMMAND --help` describes a command's options, and `man caper` all of them.
)");
}

int dispatch(const std::string& name, const Arguments& rest) {
  if (name == "--version") {
    fmt::print("caper {}\n", CAPER_VERSION);
    return 0;
  }
  if (name == "--help" || name == "-h" || name == "help") {
    if (!rest.empty()) return dispatch(rest[0], {"--help"});
    print_help();
    return 0;
  }
  // For the shells' scripts alone.
  if (name == "__complete") {
    print_completion(rest);
    return 0;
  }
  // For caper-config.cmake alone.
  if (name == "__compile") return run_checked_compiler(rest);
  Arguments names;
  for (const Command& command : command_table()) {
    if (name == command.name) return command.run(rest);
    names.emplace_back(command.name);
  }
  refuse("unknown command '{}'; the commands are {}", name, fmt::join(names, ", "));
}

}  // namespace
}  // namespace caper::tool

int main(int argc, char** argv) {
  using namespace caper::tool;
  // Left ignored by a parent, it would throw away the statuses of this command's children.
  std::signal(SIGCHLD, SIG_DFL);
  // A write past `ulimit -f` then fails, and is reported. Unlike SIG_IGN, this ends at an exec.
  if (std::signal(SIGXFSZ, [](int /*signal*/) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  // Otherwise a file that this command opens could take the place of a closed stream. What is
  // printed to a closed standard output must still fail.
  for (int fd = 0; fd <= 2; ++fd) {
    if (::fcntl(fd, F_GETFD) != -1) continue;
    ::open("/dev/null", (fd == STDOUT_FILENO ? O_RDONLY : O_RDWR) | O_CLOEXEC);
  }
  try {
    if (argc < 2) refuse("no command given; see `caper --help`");
    const int status = dispatch(argv[1], Arguments(argv + 2, argv + argc));
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      refuse("can't write to standard output");
    return status;
  } catch (const std::exception& error) {
    caper::say_on_one_line(error.what());
    return kStatusRefused;
  }
}

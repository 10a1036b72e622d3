#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <exception>

#include "cli/arguments.hpp"
#include "cli/inspect.hpp"
#include "runtime/error.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

constexpr const char* kHelp =
    R"(Caper simulates a CAPI accelerator (an AFU) attached to an ordinary program.

Usage:
  caper new NAME --cpp|--rtl                     start a project: AFU, program and test
  caper build -o X.afu [OPTIONS] FILES...        build C++ or RTL into a module
  caper run --afu SPEC [OPTIONS] -- PROGRAM ...  run a program with that AFU
  caper infer MODEL.onnx --input NAME=F.npy ...  run a model on the tensor accelerator
  caper attach PID --afu SPEC [OPTIONS]          lend a running process's memory to an AFU
  caper serve --afu SPEC --socket PATH           run a card for several programs to share
  caper run --server PATH -- PROGRAM ...         run a program with that card
  caper status --server PATH                     list its contexts and their counts
  caper info SPEC                                show an AFU's descriptor
  caper list                                     list the built-in AFUs
  caper profile list | show NAME                 list the timing profiles, or print one
  caper --version

SPEC is a module, a built-in name, a C++ or RTL file, or a .f file list.
`caper COMMAND --help` describes a command's options.
)";

int dispatch(const std::string& command, const Arguments& rest) {
  if (command == "new") {
    if (const auto options = parse_new(rest)) new_project(*options);
  } else if (command == "build") {
    if (const auto options = parse_build(rest)) build(*options);
  } else if (command == "run") {
    if (const auto options = parse_run(rest)) return run(*options);
  } else if (command == "infer") {
    if (const auto options = parse_infer(rest)) return run(*options);
  } else if (command == "attach") {
    if (const auto options = parse_attach(rest)) return attach(*options);
  } else if (command == "serve") {
    if (const auto options = parse_serve(rest)) return serve(*options);
  } else if (command == "status") {
    if (const auto socket = parse_status(rest)) show_status(*socket);
  } else if (command == "info") {
    if (const auto spec = parse_info(rest)) return show_info(*spec);
  } else if (command == "list") {
    if (parse_list(rest)) list_builtins();
  } else if (command == "profile") {
    if (const auto options = parse_profile_command(rest)) show_profiles(options->shown);
  } else if (command == "--version") {
    fmt::print("caper {}\n", CAPER_VERSION);
  } else if (command == "--help" || command == "-h" || command == "help") {
    if (!rest.empty()) return dispatch(rest[0], {"--help"});
    fmt::print("{}", kHelp);
  } else {
    refuse(
        "unknown command '{}'; the commands are new, build, run, infer, attach, serve, status, "
        "info, list "
        "and profile",
        command);
  }
  if (std::fflush(stdout) != 0) refuse("can't write to standard output");
  return 0;
}

}  // namespace
}  // namespace caper::tool

int main(int argc, char** argv) {
  using namespace caper::tool;
  // Left ignored by a parent, it would throw away the statuses of this command's children.
  std::signal(SIGCHLD, SIG_DFL);
  // Otherwise a file that this command opens could take the place of a closed stream.
  for (int fd = 0; fd <= 2; ++fd) {
    if (::fcntl(fd, F_GETFD) == -1) ::open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  try {
    if (argc < 2) refuse("no command given; see `caper --help`");
    return dispatch(argv[1], Arguments(argv + 2, argv + argc));
  } catch (const std::exception& error) {
    caper::runtime::say(caper::runtime::on_one_line(error.what()));
    return kStatusRefused;
  }
}

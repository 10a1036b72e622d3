#include "tools/lib/launch/serve.hpp"
#include "host/base/refusal.hpp"
#include "tools/caper/card_flags.hpp"
#include "tools/caper/command_line.hpp"

namespace caper::tool::cli {
namespace {

int execute_serve(const CommandLine& line) {
  if (!line.words().empty()) {
    refuse("unexpected '{}': `caper run --server PATH` runs a program", line.words()[0]);
  }
  const auto socket = line.one("socket");
  if (!socket || !line.is_given("afu")) refuse("`caper serve` needs --afu SPEC and --socket PATH");
  return launch::serve({read_cards(line), *socket});
}

}  // namespace

Command serve_command() {
  return {
      .name = "serve",
      .short_usage = "--afu SPEC --socket PATH",
      .summary = "run a card for programs to share",
      .usage = "--afu SPEC --socket PATH [OPTIONS] [+PLUSARG...]",
      .about =
          "Runs cards for this user's programs to share, until SIGINT or SIGTERM. It prints one "
          "line\n"
          "when it is ready.\n",
      .flags = with_card_flags(
          {{"afu", "A module, built-in name, source file or file list; repeat it for more cards",
            "SPEC"},
           {"socket", "Where to listen", "PATH"}}),
      .execute = execute_serve,
      .operands = Command::Operands::WithPlusargs};
}

}  // namespace caper::tool::cli

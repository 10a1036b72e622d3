#include "tools/lib/launch/run.hpp"
#include "host/base/refusal.hpp"
#include "tools/caper/card_flags.hpp"
#include "tools/caper/command_line.hpp"
#include "tools/caper/twin_flags.hpp"

namespace caper::tool::cli {
namespace {

int execute_run(const CommandLine& line) {
  if (!line.operands().empty() && !line.after_dashes().empty()) {
    refuse("unexpected '{}': --afu takes one file, so build several with `caper build` first",
           line.operands()[0]);
  }
  if (line.words().empty()) refuse("name the program to run after --");
  const auto server = line.one("server");
  if (const std::string_view flag = model_flag_given(line); server && !flag.empty()) {
    refuse("with --server the cards are the server's: give --{} to `caper serve`", flag);
  }
  if (server && !line.plusargs().empty()) {
    refuse("with --server the cards are the server's: give {} to `caper serve`",
           line.plusargs()[0]);
  }
  launch::RunOptions options{read_cards(line), line.words(), read_timeout(line)};
  options.cards.server = server;
  options.cards.twin = read_twin(line, "check");
  if (server && options.cards.twin) refuse("--twin needs cards of its own, and so no --server");
  append(options.cards.inputs, options.program);
  return launch::run_program(options);
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .short_usage = "--afu SPEC [OPTIONS] -- PROGRAM ...",
      .summary = "run a program with that AFU",
      .usage = "[--afu SPEC | --server PATH] [OPTIONS] [+PLUSARG...] -- PROGRAM [ARGS...]",
      .about =
          "Runs a program with simulated cards. The exit status is the program's, or 124 after\n"
          "a time-out, or 125 if the simulation failed and the program didn't.\n",
      .flags = with_card_flags(with_twin_flags(
          {{"afu",
            "A module, built-in name, source file or file list; repeat it for more cards. It "
            "replaces "
            "the program's own choice",
            "SPEC"},
           {"server", "Use the cards of the `caper serve` with this socket instead", "PATH"},
           {"timeout", "End the program after this much wall-clock time", "SECONDS"}},
          "check")),
      .execute = execute_run,
      .operands = Command::Operands::Program,
      .after_dashes = "the program"};
}

}  // namespace caper::tool::cli

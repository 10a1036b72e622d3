// The commands that run cards.
#include <climits>

#include "attach/address.hpp"
#include "cli/arguments.hpp"
#include "cli/card_flags.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

constexpr Flag kServerFlag{"server", "The socket of a `caper serve`", "PATH"};

std::optional<WalkOptions> read_walk(const CommandLine& line) {
  const auto head = line.one("walk");
  for (const char* name : {"next-offset", "value-offset", "value-size", "limit"}) {
    if (!head && line.is_given(name)) refuse("--{} needs --walk", name);
  }
  if (!head) return std::nullopt;
  if (line.is_given("wed")) refuse("--walk makes its own job, so it takes no --wed");
  const auto next = read_number(line, "next-offset");
  const auto value = read_number(line, "value-offset");
  if (!next || !value) refuse("--walk needs --next-offset and --value-offset");
  const std::uint64_t size = read_number(line, "value-size").value_or(8);
  if (size < 1 || size > 8) refuse("--value-size takes 1 to 8 bytes, not {}", size);
  const auto limit = read_number(line, "limit");
  if (limit == 0) refuse("--limit takes a number of nodes above 0");
  return WalkOptions{*head, *next, *value, size, limit.value_or(0)};
}

}  // namespace

std::optional<RunOptions> parse_run(const Arguments& arguments) {
  CommandLine line(
      "run", "[--afu SPEC | --server PATH] [OPTIONS] [+PLUSARG...] -- PROGRAM [ARGS...]",
      "Runs a program with simulated cards. The exit status is the program's, or 124 after\n"
      "a time-out, or 125 if the simulation failed and the program didn't.\n",
      with_card_flags(
          {{"afu",
            "A module, built-in name, source file or file list; repeat it for more cards. It "
            "replaces "
            "the program's own choice",
            "SPEC"},
           {"server", "Use the cards of the `caper serve` with this socket instead", "PATH"},
           {"timeout", "End the program after this much wall-clock time", "SECONDS"}}));
  if (!line.parse(arguments)) return std::nullopt;

  if (!line.operands().empty() && !line.after_dashes().empty()) {
    refuse("unexpected '{}': --afu takes one file, so build several with `caper build` first",
           line.operands()[0]);
  }
  if (line.words().empty()) refuse("name the program to run after --");
  const auto server = line.one("server");
  if (const char* flag = model_flag_given(line); server && flag != nullptr) {
    refuse("with --server the cards are the server's: give --{} to `caper serve`", flag);
  }
  if (server && !line.plusargs().empty()) {
    refuse("with --server the cards are the server's: give {} to `caper serve`",
           line.plusargs()[0]);
  }
  RunOptions options{read_cards(line), line.words(), read_timeout(line)};
  options.cards.server = server;
  append(options.cards.inputs, options.program);
  return options;
}

std::optional<ServeOptions> parse_serve(const Arguments& arguments) {
  CommandLine line(
      "serve", "--afu SPEC --socket PATH [OPTIONS] [+PLUSARG...]",
      "Runs cards for this user's programs to share, until SIGINT or SIGTERM. It prints one line\n"
      "when it is ready.\n",
      with_card_flags(
          {{"afu", "A module, built-in name, source file or file list; repeat it for more cards",
            "SPEC"},
           {"socket", "Where to listen", "PATH"}}));
  if (!line.parse(arguments)) return std::nullopt;
  if (!line.words().empty()) {
    refuse("unexpected '{}': `caper run --server PATH` runs a program", line.words()[0]);
  }
  const auto socket = line.one("socket");
  if (!socket || !line.is_given("afu")) refuse("`caper serve` needs --afu SPEC and --socket PATH");
  return ServeOptions{read_cards(line), *socket};
}

std::optional<fs::path> parse_status(const Arguments& arguments) {
  CommandLine line("status", "--server PATH", "Lists a server's contexts and their counts.\n",
                   {kServerFlag});
  if (!line.parse(arguments)) return std::nullopt;
  const auto server = line.one("server");
  if (!server || !line.words().empty()) refuse("`caper status` takes --server PATH, and no more");
  return *server;
}

std::optional<AttachOptions> parse_attach(const Arguments& arguments) {
  CommandLine line(
      "attach",
      "PID --afu SPEC [--wed ADDR] [--write] [OPTIONS] [+PLUSARG...]\n"
      "  caper attach PID --walk HEAD --next-offset N --value-offset M [OPTIONS]",
      "Lends a running process's memory to an AFU, and plays the host from standard input:\n"
      "  write OFFSET VALUE | read OFFSET | wait OFFSET MASK VALUE | event | stats\n"
      "An address or a value is a number, symbol, symbol+offset or *symbol.\n",
      with_card_flags(
          {{"afu", "A module, built-in name, source file or file list (default for --walk: walk)",
            "SPEC"},
           {"wed", "The WED to start the AFU with (default: 0)", "ADDR"},
           {"write", "Let the AFU store to the target"},
           {"stop-target", "Allow atomics, by stopping the target's threads for each one"},
           {"walk", "Walk the linked list whose first node is here", "HEAD"},
           {"next-offset", "Where a node has its link", "N"},
           {"value-offset", "Where a node has the unsigned number to sum", "M"},
           {"value-size", "That number's bytes (default: 8)", "1..8"},
           {"limit", "Stop the walk after so many nodes", "N"},
           {"timeout", "Give up after this much wall-clock time", "SECONDS"}}));
  if (!line.parse(arguments)) return std::nullopt;
  const Arguments words = line.words();
  const std::uint64_t pid = words.size() == 1 ? parse_number(words[0]).value_or(0) : 0;
  if (pid == 0 || pid > INT_MAX) refuse("`caper attach` takes one process id, a number above 0");
  AttachOptions options{.pid = static_cast<pid_t>(pid),
                        .cards = read_cards(line),
                        .wed = line.one("wed").value_or("0"),
                        .write = line.has("write"),
                        .stop_target = line.has("stop-target"),
                        .walk = read_walk(line),
                        .timeout = read_timeout(line)};
  if (options.walk && options.cards.specs.empty()) options.cards.specs = {"walk"};
  if (options.cards.specs.size() != 1)
    refuse("`caper attach` takes one --afu SPEC, or --walk HEAD");
  if (options.stop_target && !options.write)
    refuse("--stop-target is for atomics, which need --write too");
  return options;
}

}  // namespace caper::tool

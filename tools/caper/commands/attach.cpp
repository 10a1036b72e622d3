#include <climits>

#include "host/base/refusal.hpp"
#include "tools/caper/card_flags.hpp"
#include "tools/caper/command_line.hpp"
#include "tools/lib/launch/attach/attach.hpp"
#include "tools/lib/system/to_number.hpp"

namespace caper::tool::cli {
namespace {

std::optional<launch::WalkOptions> read_walk(const CommandLine& line) {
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
  return launch::WalkOptions{*head, *next, *value, size, limit.value_or(0)};
}

int execute_attach(const CommandLine& line) {
  const Arguments words = line.words();
  const std::uint64_t pid = words.size() == 1 ? parse_number(words[0]).value_or(0) : 0;
  if (pid == 0 || pid > INT_MAX) refuse("`caper attach` takes one process id, a number above 0");
  launch::AttachOptions options{.pid = static_cast<pid_t>(pid),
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
  return launch::attach(options);
}

}  // namespace

Command attach_command() {
  return {
      .name = "attach",
      .short_usage = "PID --afu SPEC [OPTIONS]",
      .summary = "run an AFU on a running process's memory",
      .usage =
          "PID --afu SPEC [--wed ADDR] [--write] [OPTIONS] [+PLUSARG...]\n"
          "  caper attach PID --walk HEAD --next-offset N --value-offset M [OPTIONS]",
      .about =
          "Runs an AFU on a running process's memory, and plays the host from standard input:\n"
          "  write OFFSET VALUE | read OFFSET | wait OFFSET MASK VALUE | event | stats\n"
          "An address or a value is a number, symbol, symbol+offset or *symbol.\n",
      .flags = with_card_flags(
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
           {"timeout", "Give up after this much wall-clock time", "SECONDS"}}),
      .execute = execute_attach,
      .operands = Command::Operands::WithPlusargs};
}

}  // namespace caper::tool::cli

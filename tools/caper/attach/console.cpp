#include "attach/console.hpp"

#include <fmt/format.h>

#include "attach/input_lines.hpp"
#include "host/base/refusal.hpp"

namespace caper::tool {
namespace {

using Operands = std::span<const std::uint64_t>;

std::uint32_t register_at(const Loan& loan, std::uint64_t offset) {
  if (offset % 8 != 0 || offset >= loan.window().bytes) {
    refuse("a register lies at a multiple of 8 below {:#x}, not at {:#x}", loan.window().bytes,
           offset);
  }
  return static_cast<std::uint32_t>(offset);
}

std::string write_register(Loan& loan, Operands operands) {
  loan.access({.data = operands[1], .offset = register_at(loan, operands[0]), .read = false});
  return {};
}

std::string read_register(Loan& loan, Operands operands) {
  return fmt::format("{:#018x}\n", loan.access({.offset = register_at(loan, operands[0])}));
}

std::string await_register(Loan& loan, Operands operands) {
  const std::uint32_t offset = register_at(loan, operands[0]);
  const std::uint64_t mask = operands[1];
  const std::uint64_t value = operands[2];
  if ((value & ~mask) != 0)
    refuse("{:#x} has bits outside the mask {:#x}, so it would never match", value, mask);
  loan.wait_until([&] { return (loan.access({.offset = offset}) & mask) == value; });
  return {};
}

std::string take_event(Loan& loan, Operands /*none*/) {
  const runtime::Event event = loan.next_event();
  if (event.kind == runtime::Event::Kind::Interrupt)
    return fmt::format("interrupt {}\n", event.value);
  if (event.kind == runtime::Event::Kind::AfuError)
    return fmt::format("error {:#018x}\n", event.value);
  return fmt::format("fault {:#018x} {}\n", event.value, event.store ? "store" : "load");
}

std::string show_counts(Loan& loan, Operands /*none*/) {
  const psl::Statistics counts = loan.statistics();
  return fmt::format(
      "cycles={} commands={} bytes_read={} bytes_written={} cache_hits={} cache_misses={} "
      "tlb_misses={} interrupts={} faults={}\n",
      counts.cycles, counts.commands, counts.bytes_read, counts.bytes_written, counts.hits,
      counts.misses, counts.tlb_misses, counts.interrupts, counts.faults);
}

struct ConsoleCommand {
  const char* usage;
  std::string (*run)(Loan&, Operands);
};

constexpr std::array kConsoleCommands{ConsoleCommand{"write OFFSET VALUE", write_register},
                                      ConsoleCommand{"read OFFSET", read_register},
                                      ConsoleCommand{"wait OFFSET MASK VALUE", await_register},
                                      ConsoleCommand{"event", take_event},
                                      ConsoleCommand{"stats", show_counts}};

std::string obey(Loan& loan, Addresses& addresses, const Arguments& words) {
  std::vector<const char*> usages;
  for (const ConsoleCommand& command : kConsoleCommands) {
    usages.push_back(command.usage);
    const Arguments form = split_at_spaces(command.usage);
    if (form[0] != words[0]) continue;
    if (form.size() != words.size()) refuse("the command is `{}`", command.usage);
    std::vector<std::uint64_t> operands;
    for (const std::string& word : std::span(words).subspan(1))
      operands.push_back(addresses.resolve(word));
    return command.run(loan, operands);
  }
  refuse("unknown command '{:.40}'; the commands are {}", on_one_line(words[0]),
         fmt::join(usages, ", "));
}

}  // namespace

void play_host(Loan& loan, Addresses& addresses) {
  const bool at_prompt = ::isatty(STDIN_FILENO) != 0;
  InputLines input([&loan] { loan.check(); });
  for (bool has_line = false;; has_line = false) {
    try {
      if (at_prompt) fmt::print(stderr, "caper> ");
      const std::optional<std::string> line = input.next();
      if (!line) break;
      has_line = true;
      loan.check();
      const Arguments words = split_at_spaces(line->substr(0, line->find('#')));
      if (!words.empty()) fmt::print("{}", obey(loan, addresses, words));
    } catch (const CutShort&) {
      throw;
    } catch (const std::runtime_error& error) {
      if (!at_prompt || !has_line) {
        throw CutShort(fmt::format("line {}: {}", input.line_number(), error.what()),
                       {.exit_code = kStatusRefused});
      }
      say_on_one_line(error.what());
    }
    if (std::fflush(stdout) != 0) {
      loan.check();
      throw CutShort("can't write to standard output", {.exit_code = kStatusRefused});
    }
  }
  if (at_prompt) fmt::print(stderr, "\n");
}

}  // namespace caper::tool

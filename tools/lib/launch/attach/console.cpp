#include "tools/lib/launch/attach/console.hpp"

#include <fmt/format.h>

#include "host/base/refusal.hpp"
#include "tools/lib/launch/attach/input_lines.hpp"

namespace caper::tool::launch {
namespace {

using Operands = std::span<const std::uint64_t>;

template <typename Word>
psl::MmioAccess access_to(const ProcessAttachment& attachment, std::uint64_t offset) {
  // A kernel's pointers often lie at odd words.
  const std::size_t alignment = attachment.has_axi_ports() ? 4 : sizeof(Word);
  if (offset % alignment != 0 || offset >= attachment.window().bytes) {
    refuse("a register lies at a multiple of {} below {:#x}, not at {:#x}", alignment,
           attachment.window().bytes, offset);
  }
  return {.offset = static_cast<std::uint32_t>(offset), .doubleword = sizeof(Word) == 8};
}

template <typename Word>
std::string write_register(ProcessAttachment& attachment, Operands operands) {
  psl::MmioAccess access = access_to<Word>(attachment, operands[0]);
  access.read = false;
  access.data = static_cast<Word>(operands[1]);
  if (access.data != operands[1]) refuse("{:#x} would be cut short to 32 bits", operands[1]);
  attachment.access(access);
  return {};
}

template <typename Word>
std::string read_register(ProcessAttachment& attachment, Operands operands) {
  return fmt::format("{:#0{}x}\n", attachment.access(access_to<Word>(attachment, operands[0])),
                     2 + 2 * sizeof(Word));
}

template <typename Word>
std::string await_register(ProcessAttachment& attachment, Operands operands) {
  const psl::MmioAccess access = access_to<Word>(attachment, operands[0]);
  const std::uint64_t mask = static_cast<Word>(operands[1]);
  const std::uint64_t value = operands[2];
  if ((value & ~mask) != 0)
    refuse("{:#x} has bits outside the mask {:#x}, so it would never match", value, mask);
  attachment.wait_until([&] { return (attachment.access(access) & mask) == value; });
  return {};
}

std::string take_event(ProcessAttachment& attachment, Operands /*none*/) {
  const runtime::Event event = attachment.next_event();
  if (event.kind == runtime::Event::Kind::Interrupt)
    return fmt::format("interrupt {}\n", event.value);
  if (event.kind == runtime::Event::Kind::AfuError)
    return fmt::format("error {:#018x}\n", event.value);
  return fmt::format("fault {:#018x} {}\n", event.value, event.store ? "store" : "load");
}

std::string show_counts(ProcessAttachment& attachment, Operands /*none*/) {
  const psl::Statistics counts = attachment.statistics();
  const std::string bursts = attachment.has_axi_ports()
                                 ? fmt::format(" read_bursts={} write_bursts={}",
                                               counts.axi_read_bursts, counts.axi_write_bursts)
                                 : "";
  return fmt::format(
      "cycles={} commands={} bytes_read={} bytes_written={} cache_hits={} cache_misses={} "
      "tlb_misses={} interrupts={} faults={}{}\n",
      counts.cycles, counts.commands, counts.bytes_read, counts.bytes_written, counts.hits,
      counts.misses, counts.tlb_misses, counts.interrupts, counts.faults, bursts);
}

struct ConsoleCommand {
  const char* usage;
  std::string (*run)(ProcessAttachment&, Operands);
};

constexpr std::array kConsoleCommands{
    ConsoleCommand{"write OFFSET VALUE", write_register<std::uint64_t>},
    ConsoleCommand{"read OFFSET", read_register<std::uint64_t>},
    ConsoleCommand{"wait OFFSET MASK VALUE", await_register<std::uint64_t>},
    ConsoleCommand{"write32 OFFSET VALUE", write_register<std::uint32_t>},
    ConsoleCommand{"read32 OFFSET", read_register<std::uint32_t>},
    ConsoleCommand{"wait32 OFFSET MASK VALUE", await_register<std::uint32_t>},
    ConsoleCommand{"event", take_event},
    ConsoleCommand{"stats", show_counts}};

std::string execute(ProcessAttachment& attachment, AddressResolver& addresses,
                    const Arguments& words) {
  std::vector<const char*> usages;
  for (const ConsoleCommand& command : kConsoleCommands) {
    usages.push_back(command.usage);
    const Arguments form = split_at_spaces(command.usage);
    if (form[0] != words[0]) continue;
    if (form.size() != words.size()) refuse("the command is `{}`", command.usage);
    std::vector<std::uint64_t> operands;
    for (const std::string& word : std::span(words).subspan(1))
      operands.push_back(addresses.resolve(word));
    return command.run(attachment, operands);
  }
  refuse("unknown command '{:.40}'; the commands are {}", on_one_line(words[0]),
         fmt::join(usages, ", "));
}

}  // namespace

void run_console(ProcessAttachment& attachment, AddressResolver& addresses) {
  const bool at_prompt = ::isatty(STDIN_FILENO) != 0;
  InputLines input([&attachment] { attachment.check(); });
  for (bool has_line = false;; has_line = false) {
    try {
      if (at_prompt) fmt::print(stderr, "caper> ");
      const std::optional<std::string> line = input.next();
      if (!line) break;
      has_line = true;
      attachment.check();
      const Arguments words = split_at_spaces(line->substr(0, line->find('#')));
      if (!words.empty()) fmt::print("{}", execute(attachment, addresses, words));
    } catch (const AttachAborted&) {
      throw;
    } catch (const std::runtime_error& error) {
      if (!at_prompt || !has_line) {
        throw AttachAborted(fmt::format("line {}: {}", input.line_number(), error.what()),
                            {.exit_code = kStatusRefused});
      }
      say_on_one_line(error.what());
    }
    if (std::fflush(stdout) != 0) {
      attachment.check();
      throw AttachAborted("can't write to standard output", {.exit_code = kStatusRefused});
    }
  }
  if (at_prompt) fmt::print(stderr, "\n");
}

}  // namespace caper::tool::launch

#include <algorithm>

#include "host/base/refusal.hpp"
#include "host/remote/client/handshake.hpp"
#include "tools/caper/command_line.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::cli {
namespace {

constexpr std::array kModeNames{"no", "dedicated", "directed"};
constexpr std::array kStateNames{"open", "attached", "stalled"};

template <typename... Cells>
void print_status_row(const Cells&... cells) {
  fmt::print("{:>9} {:>8}  {:<10}{:<9}{:>11} {:>13} {:>13} {:>9} {:>10} {:>7}\n", cells...);
}

template <typename Names, typename Value>
const char* name_among(const Names& names, Value value) {
  return names.at(static_cast<std::size_t>(value));
}

void show_status(const fs::path& socket) {
  for (std::uint32_t card = 0, cards = 1; card < cards; ++card) {
    remote::client::Handshake visit = remote::client::shake_hands(
        socket, {.kind = remote::Hello::Kind::Status, .card = static_cast<std::uint8_t>(card)});
    const remote::Welcome& welcome = visit.welcome;
    cards = welcome.cards;
    const unsigned most =
        welcome.mode == runtime::Mode::Directed
            ? std::min<unsigned>(welcome.facts.descriptor.processes, psl::kMaxContexts)
            : 1;
    fmt::print("card{} ({}): {} mode, {} of {} context{} open\n", card,
               on_one_line(welcome.facts.spec.str()), name_among(kModeNames, welcome.mode),
               visit.contexts.size(), most, most == 1 ? "" : "s");
    if (visit.contexts.empty()) continue;
    print_status_row("context", "pid", "view", "state", "commands", "bytes_read", "bytes_written",
                     "mmio", "interrupts", "faults");
    std::ranges::sort(visit.contexts, {}, [](const auto& context) { return context.slot.handle; });
    for (const remote::ContextStatus& context : visit.contexts) {
      print_status_row(
          context.slot.handle, context.pid, name_among(runtime::kViewNames, context.slot.view),
          name_among(kStateNames, context.state), context.commands, context.bytes_read,
          context.bytes_written, context.mmio_accesses, context.interrupts, context.faults);
    }
  }
}

int execute_status(const CommandLine& line) {
  const auto server = line.one("server");
  if (!server || !line.words().empty()) refuse("`caper status` takes --server PATH, and no more");
  show_status(*server);
  return 0;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .short_usage = "--server PATH",
          .summary = "list its contexts and their counts",
          .usage = "--server PATH",
          .about = "Lists a server's contexts and their counts.\n",
          .flags = {{"server", "The socket of a `caper serve`", "PATH"}},
          .execute = execute_status};
}

}  // namespace caper::tool::cli

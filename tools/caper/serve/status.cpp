#include <fmt/core.h>

#include <algorithm>

#include "host/remote/client/handshake.hpp"
#include "serve/serve.hpp"

namespace caper::tool {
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

}  // namespace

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

}  // namespace caper::tool

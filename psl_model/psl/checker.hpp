// The rules that a command must keep. Checking changes nothing in the model.
#pragma once

#include "psl/commands.hpp"
#include "psl/port.hpp"

namespace caper::psl {

struct Rule {
  const char* broken;
  Response response;
};

/// A command in the cycle of its issue.
struct Issue {
  const FromAfu& bus;
  const CommandKind* kind;
  bool has_credit;
  unsigned interrupts;
};

namespace rules {
inline constexpr Rule kTagParity{"ah_ctagpar is wrong", Response::Failed};
inline constexpr Rule kOpcodeParity{"ah_compar is wrong", Response::Failed};
inline constexpr Rule kAddressParity{"ah_ceapar is wrong", Response::Failed};
inline constexpr Rule kDataParity{"ah_brpar is wrong", Response::Derror};
inline constexpr Rule kStopped{"a command while ah_jrunning is low", Response::Failed};
inline constexpr Rule kCredit{"a command without a credit", Response::Failed};
inline constexpr Rule kOpcode{"ah_com is not a CAPI 1.0 command", Response::Failed};
inline constexpr Rule kContext{"ah_cch is not 0, the only context in dedicated mode",
                               Response::Context};
inline constexpr Rule kInterrupt{
    "the interrupt number is 0 or more than the program was given (num_ints_per_process in the "
    "descriptor, or cxl_work_set_num_irqs)",
    Response::Failed};
inline constexpr Rule kSize{"ah_csize is not a power of two from 1 to 128", Response::Failed};
inline constexpr Rule kAlignment{"ah_cea is not a multiple of ah_csize", Response::Failed};
inline constexpr Rule kOrdering{"ah_cabt is a reserved value", Response::Failed};
inline constexpr Rule kReadLatency{"ah_brlat is neither 1 nor 3", Response::Failed};
}  // namespace rules

/// The first rule that the command breaks, or null.
inline const Rule* check(const Issue& issue) {
  const Command& command = issue.bus.command;
  if (const unsigned parity = issue.bus.bad_command_parity; parity != 0) {
    if ((parity & FromAfu::kTagParity) != 0) return &rules::kTagParity;
    return (parity & FromAfu::kOpcodeParity) != 0 ? &rules::kOpcodeParity : &rules::kAddressParity;
  }
  if (!issue.bus.running) return &rules::kStopped;
  if (!issue.has_credit) return &rules::kCredit;
  if (issue.kind == nullptr) return &rules::kOpcode;
  if (issue.kind->action == Action::Restart) return nullptr;
  if (command.context != 0) return &rules::kContext;
  if (issue.kind->action == Action::Interrupt) {
    const unsigned number = interrupt_number(command);
    return number == 0 || number > issue.interrupts ? &rules::kInterrupt : nullptr;
  }
  if (!issue.kind->has_address()) return nullptr;
  if (command.size == 0 || command.size > kLineBytes || (command.size & (command.size - 1)) != 0) {
    return &rules::kSize;
  }
  if ((command.address & (command.size - 1U)) != 0) return &rules::kAlignment;
  if (command.ordering > Ordering::Pref && command.ordering != Ordering::Spec) {
    return &rules::kOrdering;
  }
  const unsigned latency = issue.bus.read_latency;
  if (issue.kind->action == Action::Write && latency != 1 && latency != 3) {
    return &rules::kReadLatency;
  }
  return nullptr;
}

}  // namespace caper::psl

#include "psl_model/interface/commands.hpp"

#include <fmt/core.h>

namespace caper::psl {
namespace {

std::string without_context(const Command& command) {
  const CommandKind* kind = find_kind(command.opcode);
  if (kind == nullptr) {
    return fmt::format("opcode {:#06x} at {:#x}, tag {}", static_cast<unsigned>(command.opcode),
                       command.address, command.tag);
  }
  if (!kind->has_address()) {
    return fmt::format("{} with ah_cea {:#x}, tag {}", kind->name, command.address, command.tag);
  }
  return fmt::format("{} of {} byte{} at {:#x}, tag {}", kind->name, command.size,
                     command.size == 1 ? "" : "s", command.address, command.tag);
}

}  // namespace

[[gnu::noinline]] std::string describe(const Command& command) {
  if (command.context == 0) return without_context(command);
  return fmt::format("{}, context {}", without_context(command), command.context);
}

}  // namespace caper::psl

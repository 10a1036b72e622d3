#include "psl/commands.hpp"

#include <fmt/core.h>

namespace caper::psl {

[[gnu::noinline]] std::string describe(const Command& command) {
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

}  // namespace caper::psl

// What each opcode does, as a table.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "psl/protocol.hpp"

namespace caper::psl {

enum class Action : std::uint8_t {
  ReadLine,  ///< The whole line, whatever the size: existing AFUs ask for less.
  ReadPart,
  Write,
  Touch,  ///< Names a line and moves no data.
  ReadProcessElement,
  Interrupt,
  Restart,
};

/// What a command does with the reservation or the lock.
enum class Claim : std::uint8_t { None, Reserve, IfReserved, Lock, Unlock };

struct CommandKind {
  Opcode opcode;
  const char* name;
  Action action;
  Claim claim = Claim::None;

  [[nodiscard]] constexpr bool has_address() const { return action <= Action::Touch; }
  [[nodiscard]] constexpr bool delivers_data() const {
    return action <= Action::ReadPart || action == Action::ReadProcessElement;
  }
};

inline constexpr std::array kCommandKinds{
    CommandKind{Opcode::ReadClNa, "read_cl_na", Action::ReadLine},
    CommandKind{Opcode::WriteNa, "write_na", Action::Write},
    CommandKind{Opcode::ReadClS, "read_cl_s", Action::ReadLine},
    CommandKind{Opcode::WriteMi, "write_mi", Action::Write},
    CommandKind{Opcode::ReadClM, "read_cl_m", Action::ReadLine},
    CommandKind{Opcode::WriteMs, "write_ms", Action::Write},
    CommandKind{Opcode::ReadPna, "read_pna", Action::ReadPart},
    CommandKind{Opcode::WriteInj, "write_inj", Action::Write},
    CommandKind{Opcode::ReadClLck, "read_cl_lck", Action::ReadLine, Claim::Lock},
    CommandKind{Opcode::WriteUnlock, "write_unlock", Action::Write, Claim::Unlock},
    CommandKind{Opcode::ReadClRes, "read_cl_res", Action::ReadLine, Claim::Reserve},
    CommandKind{Opcode::WriteC, "write_c", Action::Write, Claim::IfReserved},
    CommandKind{Opcode::Lock, "lock", Action::Touch, Claim::Lock},
    CommandKind{Opcode::Unlock, "unlock", Action::Touch, Claim::Unlock},
    CommandKind{Opcode::TouchI, "touch_i", Action::Touch},
    CommandKind{Opcode::TouchS, "touch_s", Action::Touch},
    CommandKind{Opcode::TouchM, "touch_m", Action::Touch},
    CommandKind{Opcode::PushI, "push_i", Action::Touch},
    CommandKind{Opcode::PushS, "push_s", Action::Touch},
    CommandKind{Opcode::EvictI, "evict_i", Action::Touch},
    CommandKind{Opcode::Flush, "flush", Action::Touch},
    CommandKind{Opcode::ReadPe, "read_pe", Action::ReadProcessElement},
    CommandKind{Opcode::Intreq, "intreq", Action::Interrupt},
    CommandKind{Opcode::Restart, "restart", Action::Restart},
};

/// Null for an opcode that CAPI 1.0 lacks.
constexpr const CommandKind* find_kind(Opcode opcode) {
  for (const CommandKind& kind : kCommandKinds) {
    if (kind.opcode == opcode) return &kind;
  }
  return nullptr;
}

constexpr unsigned interrupt_number(const Command& command) {
  return static_cast<unsigned>(command.address & 0x7FF);
}

/// For messages: "write_na of 8 bytes at 0x1000, tag 3".
std::string describe(const Command& command);

}  // namespace caper::psl

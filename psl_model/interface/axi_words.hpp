#pragma once

#include <fmt/format.h>

#include <string>

#include "psl_model/interface/axi.hpp"

namespace caper::psl {

/// For messages: "m_axi's read burst of 16 x 4 bytes at 0x1000, ID 3".
inline std::string describe(const AxiBurst& burst, const AxiLayout& layout) {
  const std::string_view port =
      burst.port < layout.ports.size() ? layout.ports[burst.port].name.view() : "a port";
  if (burst.stream) return fmt::format("{}'s buffer at {:#x}", port, burst.address);
  const std::string type =
      burst.type == AxiBurst::Type::Incr
          ? ""
          : kAxiBurstTypeNames[static_cast<std::size_t>(burst.type) % 4] + std::string(" ");
  return fmt::format("{}'s {}{}{} burst of {} x {} bytes at {:#x}, ID {}", port,
                     burst.exclusive ? "exclusive " : "", type, burst.write ? "write" : "read",
                     burst.beats, burst.beat_bytes, burst.address, burst.id);
}

}  // namespace caper::psl

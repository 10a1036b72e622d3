#pragma once

#include "psl/commands.hpp"
#include "psl/protocol.hpp"

namespace caper::psl {

/// A command from its issue to its response.
struct Transaction {
  Line data{};
  Command command;
  const CommandKind* kind = nullptr;
  Cycle issued = 0;
  Response response = Response::Done;  ///< Anything else before execution means it was refused.
  std::uint8_t read_latency = 0;
  bool live = false;
  bool awaits_data = false;
};

}  // namespace caper::psl

#pragma once

#include <optional>
#include <string>

#include "psl/capp.hpp"
#include "psl/module.hpp"
#include "runtime/run_block.hpp"

namespace caper::runtime {

/// One of the cards of a `caper serve`.
struct ServedAt {
  std::string socket;
  unsigned card = 0;
};

struct CardConfig {
  std::string name;
  const psl::Module* module = nullptr;
  psl::Parameters parameters{};
  psl::Fabric* fabric = nullptr;
  CardRecord* record = nullptr;
  RunBlock* run = nullptr;          ///< Null if no `caper` command is watching.
  CardSetup* wave_setup = nullptr;  ///< Null for no waveform.
  psl::Cycle wave_from = 0;
  psl::Cycle wave_to = psl::kNever;
  pid_t target = 0;  ///< Whose memory it reaches, if not this process's or a client's.
  std::optional<ServedAt> served{};  ///< In place of a module.
};

/// For card `index` of a run, still without its fabric and record. Throws Error.
CardConfig config_of(RunBlock& run, unsigned index);

}  // namespace caper::runtime

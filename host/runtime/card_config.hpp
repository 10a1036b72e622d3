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
  BurstLog* bursts = nullptr;       ///< Null to keep no list of them.
  CardSetup* wave_setup = nullptr;  ///< Null for no waveform.
  psl::Cycle wave_from = 0;
  psl::Cycle wave_to = psl::kNever;
  std::optional<ServedAt> served{};  ///< In place of a module.
};

/// For card `index` of a run, still without its fabric and record. Throws Error.
CardConfig config_of(RunBlock& run, unsigned index);

}  // namespace caper::runtime

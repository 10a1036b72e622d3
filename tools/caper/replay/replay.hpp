#pragma once

#include <optional>

#include "psl_model/interface/protocol.hpp"
#include "system/commands.hpp"
#include "system/installation.hpp"

namespace caper::tool {

struct ReplayOptions {
  fs::path file;
  /// In the place of the recorded AFUs, by card, or for `card` alone.
  Arguments specs;
  std::optional<unsigned> card;
  bool trust = false;
  std::optional<fs::path> wave;
  std::optional<psl::Cycle> from;
  psl::Cycle to = psl::kNever;
  bool quiet = false;
};

/// Returns the exit status, unless it ends this process by a signal that it was sent.
int replay(const ReplayOptions& options);

}  // namespace caper::tool

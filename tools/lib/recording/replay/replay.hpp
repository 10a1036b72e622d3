#pragma once

#include <optional>

#include "psl_model/interface/protocol.hpp"
#include "tools/lib/system/installation.hpp"
#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::recording {

struct ReplayOptions {
  fs::path file;
  /// In the place of the recorded AFUs, by card, or for `card` alone.
  Arguments specs;
  std::optional<unsigned> card;
  bool trust = false;
  std::optional<fs::path> wave;
  std::optional<psl::Cycle> from;
  psl::Cycle to = psl::kNever;
  bool skips = true;
  bool quiet = false;
};

/// Returns the exit status, unless it ends this process by a signal that it was sent.
int replay(const ReplayOptions& options);

}  // namespace caper::tool::recording

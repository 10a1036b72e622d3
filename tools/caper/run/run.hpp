#pragma once

#include <chrono>

#include "run/cards.hpp"

namespace caper::tool {

struct RunOptions {
  CardSetOptions cards;
  Arguments program;
  std::optional<std::chrono::duration<double>> timeout;
};

/// `caper run`. Returns the exit status, unless it ends this process by the program's signal.
int run(const RunOptions& options);

}  // namespace caper::tool

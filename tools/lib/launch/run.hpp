#pragma once

#include <chrono>

#include "tools/lib/launch/card_set.hpp"

namespace caper::tool::launch {

struct RunOptions {
  CardSetOptions cards;
  Arguments program;
  std::optional<std::chrono::duration<double>> timeout;
};

/// `caper run`. Returns the exit status, unless it ends this process by the program's signal.
int run_program(const RunOptions& options);

}  // namespace caper::tool::launch

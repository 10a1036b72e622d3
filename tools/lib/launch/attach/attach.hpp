#pragma once

#include "tools/lib/launch/card_set.hpp"

namespace caper::tool::launch {

struct WalkOptions {
  std::string head;
  std::uint64_t next_offset = 0;
  std::uint64_t value_offset = 0;
  std::uint64_t value_size = 8;
  std::uint64_t limit = 0;  ///< 0 for none.
};

struct AttachOptions {
  pid_t pid = 0;
  CardSetOptions cards;
  std::string wed;
  bool write = false;
  bool stop_target = false;
  std::optional<WalkOptions> walk;
  std::optional<std::chrono::duration<double>> timeout;
};

/// `caper attach`. Returns the exit status, unless it ends this process by a signal that it got.
int attach(const AttachOptions& options);

}  // namespace caper::tool::launch

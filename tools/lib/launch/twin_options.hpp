#pragma once

#include <string>

#include "host/instrument/twin_block.hpp"

namespace caper::tool::launch {

struct TwinOptions {
  std::string spec;
  instrument::JobChoice choice;
  bool checks;
  std::uint64_t limit;  ///< 0 for the default.
};

}  // namespace caper::tool::launch

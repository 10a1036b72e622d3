#pragma once

#include "psl_model/interface/protocol.hpp"

namespace caper::tool::recording {

/// Both ends are in it.
struct CycleWindow {
  psl::Cycle from = 0;
  psl::Cycle to = psl::kNever;

  [[nodiscard]] bool meets(psl::Cycle first, psl::Cycle last) const {
    return first <= to && last >= from;
  }
};

}  // namespace caper::tool::recording

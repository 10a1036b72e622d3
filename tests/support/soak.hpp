#pragma once

#include <cstdlib>

namespace caper::test {

/// `tools/bench soak` runs some tests again, at length.
inline unsigned soak_or(unsigned in_the_soak, unsigned usually) {
  return std::getenv("CAPER_SOAK") != nullptr ? in_the_soak : usually;
}

}  // namespace caper::test

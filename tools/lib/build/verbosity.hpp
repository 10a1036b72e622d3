#pragma once

#include <cstdint>

namespace caper::tool::build {

/// Warnings that bear on behaviour, and errors, are shown at every level.
enum class Verbosity : std::uint8_t { Quiet, Normal, Verbose };

}  // namespace caper::tool::build

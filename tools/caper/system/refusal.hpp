#pragma once

#include "support/refusal.hpp"

namespace caper::tool {

/// Ends the command with one line and status 2.
using support::refuse;

}  // namespace caper::tool

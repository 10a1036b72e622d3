#pragma once

#include "host/base/refusal.hpp"

namespace caper::tool {

/// Ends the command with one line and status 2.

}  // namespace caper::tool

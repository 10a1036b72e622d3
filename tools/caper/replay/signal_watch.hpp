#pragma once

#include "replay/player.hpp"

namespace caper::tool {

/// From now on a request to end only sets `stop_signal`, so that the waveform gets whole, and an
/// AFU that crashes or won't stop is reported with its cycle. Forked children share the result.
ReplayProgress& install_signal_handlers();

}  // namespace caper::tool

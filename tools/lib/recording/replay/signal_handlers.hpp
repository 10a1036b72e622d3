#pragma once

#include "tools/lib/recording/replay/player.hpp"

namespace caper::tool::recording {

/// From now on a request to end only sets `stop_signal`, so that the waveform gets whole, and an
/// AFU that crashes or won't stop is reported with its cycle. Forked children share the result.
ReplayProgress& install_signal_handlers();

}  // namespace caper::tool::recording

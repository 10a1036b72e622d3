#pragma once

#include "tools/lib/recording/replay/recording.hpp"
#include "tools/lib/recording/replay/replay.hpp"

namespace caper::tool::recording {

/// The AFU to replay each wanted card on, built if need be. Code from the recording itself runs
/// only with `options.trust`.
std::map<unsigned, const psl::Module*> modules_for(const Recording& recording,
                                                   const ReplayOptions& options);

}  // namespace caper::tool::recording

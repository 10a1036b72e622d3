#pragma once

#include "attach/loan.hpp"

namespace caper::tool {

/// Has the AFU walk a list of the target's, and prints its length, its sum and the modelled time.
void walk_list(ProcessAttachment& attachment, const WalkOptions& options, psl::Address head);

}  // namespace caper::tool

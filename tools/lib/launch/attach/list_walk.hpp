#pragma once

#include "tools/lib/launch/attach/process_attachment.hpp"

namespace caper::tool::launch {

/// Has the AFU walk a list of the target's, and prints its length, its sum and the modelled time.
void walk_list(ProcessAttachment& attachment, const WalkOptions& options, psl::Address head);

}  // namespace caper::tool::launch

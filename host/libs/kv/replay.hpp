#pragma once

#include "host/libs/kv/contents.hpp"
#include "host/libs/kv/log/log.hpp"

namespace caper::kv::detail {

/// Applies every record of the log. The cache stays empty.
void replay(const Log& log, Contents& contents);

}  // namespace caper::kv::detail

#pragma once

#include "kv/contents.hpp"
#include "kv/log/log.hpp"

namespace caper::kv::detail {

/// Applies every record of the log. The cache stays empty.
void replay(const Log& log, Contents& contents);

}  // namespace caper::kv::detail

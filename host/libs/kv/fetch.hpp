#pragma once

#include "host/libs/kv/contents.hpp"
#include "host/libs/kv/log/log.hpp"

namespace caper::kv::detail {

/// Answers the lookups whose outcome is CAPER_KV_ELSEWHERE, from the log, and offers those values
/// to the cache. Gives how many it read.
std::uint64_t fetch_values(std::span<caper_kv_lookup> lookups, Contents& contents, const Log& log);

}  // namespace caper::kv::detail

#pragma once

#include "host/libs/kv/index.hpp"
#include "host/libs/kv/log/log.hpp"

namespace caper::kv::detail {

/// The live records among the log's oldest, to be written again at its end. Erasures and clears are
/// left behind, as every record that they undid is older still.
struct LiveRecords {
  std::string records;
  std::vector<std::pair<Node*, std::size_t>> offsets;
  /// Where the log may start, once that is done.
  Position start;
};

/// Of the records that begin in the log's first `bytes`.
LiveRecords find_live_records(const Log& log, const Index& index, std::uint64_t bytes);

}  // namespace caper::kv::detail

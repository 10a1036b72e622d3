#pragma once

#include "psl_model/common/shared_parts.hpp"
#include "psl_model/protocol/capi/checker.hpp"

namespace caper::psl {

/// What the job, command and response interfaces share besides.
struct ProtocolParts : SharedParts {
  using SharedParts::SharedParts;

  /// Under chaos, no data or response comes from this cycle until an MMIO access is acknowledged.
  Cycle responses_held_from = kNever;
  Checker checker{parameters, observer, statistics};
};

}  // namespace caper::psl

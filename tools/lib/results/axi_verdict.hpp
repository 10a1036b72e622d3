#pragma once

#include "tools/lib/results/attribution.hpp"
#include "tools/lib/results/verdict.hpp"

namespace caper::tool::results {

/// A design with AXI ports chooses bursts, and not commands. Where those or its own pace are the
/// limit, this puts a verdict in its terms in the place of the general one.
void judge_axi_ports(const Attribution& run, Verdict& verdict);

}  // namespace caper::tool::results

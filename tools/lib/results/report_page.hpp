#pragma once

#include "tools/lib/results/run_result.hpp"

namespace caper::tool::results {

/// In HTML.
std::string report_page(RunResult result);

}  // namespace caper::tool::results

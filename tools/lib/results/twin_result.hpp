// What a run with --twin has found, for the summary and the statistics.
#pragma once

#include "tools/lib/results/summary.hpp"

namespace caper::tool::results {

/// As "jobs 5 to 9" or "every 10th job".
std::string describe(const instrument::JobChoice& choice);

TwinResult make_twin_result(const instrument::TwinBlock& block,
                            const std::vector<CardTotals>& cards,
                            const psl::Parameters& parameters);

/// Empty unless --check was given, found no fault, and yet can't vouch for the twin.
std::string why_check_is_void(const TwinResult& twin);

/// One for the jobs and the check, and one for the estimate.
std::vector<std::string> twin_sentences(const TwinResult& twin, double clock_mhz);

}  // namespace caper::tool::results

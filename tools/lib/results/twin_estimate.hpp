// The cycles that a whole run would have taken on the twin, from the jobs that it did run.
#pragma once

#include <optional>
#include <span>

#include "host/instrument/twin_block.hpp"

namespace caper::tool::results {

/// The jobs that the twin did not run, in the C++ AFU's cycles.
struct OtherJobs {
  std::uint64_t jobs = 0;
  double cycles = 0;
  const instrument::JobLengths& alone;  ///< Some of them. The rest ran in batches.
  /// Spent on more TLB misses than the sample predicts.
  double cold_cycles = 0;
};

struct TwinEstimate {
  static constexpr std::size_t kFewestSamples = 5;

  double cycles = 0;
  /// Half the width of the 95% confidence interval. Nothing if the samples are too few or
  /// untypical.
  std::optional<double> error;
  /// Whether the sampled jobs are about as long as the others.
  bool is_typical = true;
  /// False if it depends much on how the cycles of a batch are spread over its jobs.
  bool knows_lengths = true;
};

/// A regression estimate for the jobs whose lengths are known, and a ratio estimate for the rest.
/// Nothing if the samples have no cycles.
std::optional<TwinEstimate> estimate_other_jobs(std::span<const instrument::TwinSample> samples,
                                                const OtherJobs& others);

}  // namespace caper::tool::results

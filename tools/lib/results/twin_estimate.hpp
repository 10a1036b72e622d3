// The cycles that a whole run would have taken on the twin, from the jobs that it did run.
#pragma once

#include <optional>
#include <span>

#include "host/instrument/twin_block.hpp"

namespace caper::tool::results {

struct TwinEstimate {
  static constexpr std::size_t kFewestSamples = 5;

  double ratio = 0;  ///< Of the twin's cycles to the C++ AFU's.
  double cycles = 0;
  /// Half the width of the 95% confidence interval. Nothing if the samples are too few.
  std::optional<double> error;
  /// Whether the sampled jobs are about as long as the others.
  bool is_typical = true;
};

/// A ratio estimate for the `jobs` that the twin did not run, which took the C++ AFU `cycles`.
/// Nothing if the samples have no cycles.
std::optional<TwinEstimate> estimate_other_jobs(std::span<const instrument::TwinSample> samples,
                                                std::uint64_t jobs, double cycles);

}  // namespace caper::tool::results

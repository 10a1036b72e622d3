#include "tools/lib/results/twin_estimate.hpp"

#include <gtest/gtest.h>

#include <random>

namespace caper::tool::results {
namespace {

using instrument::JobChoice;
using instrument::TwinSample;

/// In how many of 400 runs with skewed lengths and a noisy ratio the interval holds the truth.
int runs_covered(const JobChoice& choice) {
  std::mt19937_64 random(1);
  int covered = 0;
  for (int run = 0; run < 400; ++run) {
    std::vector<TwinSample> samples;
    std::uint64_t others = 0;
    double cycles = 0;
    double truth = 0;
    for (std::uint64_t job = 1; job <= 1000; ++job) {
      const double x = 500 + std::lognormal_distribution<>(7, 0.7)(random);
      const double y = 100 + x * std::normal_distribution<>(1.5, 0.2)(random);
      if (const std::uint64_t weight = choice.weight_of(job)) {
        samples.push_back({weight, static_cast<std::uint64_t>(x), static_cast<std::uint64_t>(y)});
      } else {
        ++others;
        cycles += x;
        truth += y;
      }
    }
    const TwinEstimate estimate =
        estimate_other_jobs(samples, others, cycles).value_or(TwinEstimate{});
    covered += std::abs(estimate.cycles - truth) <= estimate.error.value_or(0);
  }
  return covered;
}

TEST(TwinEstimate, ItsIntervalHoldsTheTruthAboutAsOftenAsItClaims) {
  for (const JobChoice& choice : {JobChoice{}, JobChoice{1, {{{40, JobChoice::kNoEnd}}}, 40}}) {
    const int covered = runs_covered(choice);
    EXPECT_GE(covered, 364);
    EXPECT_LE(covered, 396);
  }
}

TEST(TwinEstimate, ItNoticesASampleThatFallsIntoStepWithTheProgram) {
  const std::vector<TwinSample> short_jobs(20, {2, 100, 200});
  EXPECT_FALSE(estimate_other_jobs(short_jobs, 20, 20 * 900).value_or(TwinEstimate{}).is_typical);
  EXPECT_TRUE(estimate_other_jobs(short_jobs, 20, 20 * 110).value_or(TwinEstimate{}).is_typical);
  EXPECT_FALSE(estimate_other_jobs({}, 20, 100));
}

TEST(TwinEstimate, TheDefaultSampleStandsForEveryJob) {
  std::uint64_t weights = 0;
  std::uint64_t chosen = 0;
  for (std::uint64_t job = 1; job < 1 << 16; ++job) {
    const std::uint64_t weight = JobChoice{}.weight_of(job);
    weights += weight;
    chosen += weight != 0;
  }
  EXPECT_EQ(weights, (1 << 16) - 1);
  EXPECT_EQ(chosen, 31 + 16 * 11);
}

}  // namespace
}  // namespace caper::tool::results

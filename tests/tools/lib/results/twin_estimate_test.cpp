#include "tools/lib/results/twin_estimate.hpp"

#include <gtest/gtest.h>

#include <random>

namespace caper::tool::results {
namespace {

using instrument::JobChoice;
using instrument::TwinSample;

using Random = std::mt19937_64;
/// The twin's cycles for a job of so many lines, which takes the C++ AFU 600 and 12 for each.
using Twin = double (*)(double lines, Random&);

double noisy(double lines, Random& random) {
  return 100 + (600 + 12 * lines) * std::normal_distribution<>(1.5, 0.2)(random);
}
double linear(double lines, Random& /*random*/) { return 500 + 230 * lines; }
double quadratic(double lines, Random& /*random*/) { return 500 + (230 + 20 * lines) * lines; }
double sorting(double lines, Random& /*random*/) { return 500 + 100 * lines * std::log(lines); }
double spilling(double lines, Random& /*random*/) {
  return 500 + 50 * lines + 300 * std::max(0.0, lines - 12);
}

struct Coverage {
  int intervals = 0;
  int misses = 0;
  double mean_bar = 0;
};

/// Of 400 runs with skewed lengths.
Coverage cover(Twin twin, const JobChoice& choice, bool in_batches) {
  Random random(1);
  Coverage coverage;
  for (int run = 0; run < 400; ++run) {
    std::vector<TwinSample> samples;
    instrument::JobLengths alone{};
    OtherJobs others{.alone = alone};
    double truth = 0;
    for (std::uint64_t job = 1; job <= 600; ++job) {
      const double lines = std::floor(1 + std::lognormal_distribution<>(1, 1)(random));
      const auto x = static_cast<std::uint64_t>(600 + 12 * lines);
      const double y = twin(lines, random);
      if (const std::uint64_t weight = choice.weight_of(job)) {
        samples.push_back({weight, x, static_cast<std::uint64_t>(y)});
        continue;
      }
      ++others.jobs;
      others.cycles += static_cast<double>(x);
      if (!in_batches) alone.add(x);
      truth += y;
    }
    const TwinEstimate estimate = estimate_other_jobs(samples, others).value_or(TwinEstimate{});
    if (!estimate.error || !estimate.knows_lengths) continue;
    ++coverage.intervals;
    // The samples are rounded down.
    coverage.misses += std::abs(estimate.cycles - truth) > *estimate.error + 600;
    coverage.mean_bar += *estimate.error / truth / 400;
  }
  return coverage;
}

TEST(TwinEstimate, ItsIntervalHoldsTheTruthAboutAsOftenAsItClaims) {
  for (const JobChoice& choice : {JobChoice{}, JobChoice{1, {{{20, JobChoice::kNoEnd}}}, 20}}) {
    const Coverage coverage = cover(noisy, choice, false);
    EXPECT_EQ(coverage.intervals, 400);
    EXPECT_LE(coverage.misses, 28);
    EXPECT_LT(coverage.mean_bar, 0.15);
  }
}

TEST(TwinEstimate, ItHoldsForATwinThatIsNotProportional) {
  for (const Twin twin : {linear, quadratic, sorting, spilling}) {
    const Coverage coverage = cover(twin, {}, false);
    EXPECT_EQ(coverage.intervals, 400);
    EXPECT_LE(coverage.misses, 28);
    EXPECT_LT(coverage.mean_bar, 0.25);
  }
}

TEST(TwinEstimate, ForBatchesItHoldsOrIsWithheld) {
  for (const Twin twin : {noisy, linear, quadratic, sorting, spilling}) {
    const Coverage coverage = cover(twin, {}, true);
    EXPECT_LE(coverage.misses, 28);
    EXPECT_GE(coverage.intervals, twin == noisy || twin == linear ? 380 : 0);
  }
}

TEST(TwinEstimate, ItDoubtsLengthsThatItHasNotSampled) {
  const std::vector<TwinSample> same_jobs(20, {2, 100, 300});
  instrument::JobLengths alone{};
  for (int job = 0; job < 20; ++job) alone.add(job == 0 ? 600 : 100);
  const TwinEstimate estimate =
      estimate_other_jobs(same_jobs, {20, 2500, alone}).value_or(TwinEstimate{});
  EXPECT_NEAR(estimate.cycles, 7500, 1);
  EXPECT_NEAR(estimate.error.value_or(0), 1000, 1);
}

TEST(TwinEstimate, ItNoticesASampleThatFallsIntoStepWithTheProgram) {
  const std::vector<TwinSample> short_jobs(20, {2, 100, 200});
  const instrument::JobLengths none{};
  const auto is_typical = [&](double cycles) {
    return estimate_other_jobs(short_jobs, {20, cycles, none}).value_or(TwinEstimate{}).is_typical;
  };
  EXPECT_FALSE(is_typical(20 * 900));
  EXPECT_TRUE(is_typical(20 * 110));
  EXPECT_FALSE(estimate_other_jobs({}, {20, 100, none}));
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

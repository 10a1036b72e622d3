#include "tools/lib/results/twin_estimate.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace caper::tool::results {

std::optional<TwinEstimate> estimate_other_jobs(std::span<const instrument::TwinSample> samples,
                                                std::uint64_t jobs, double cycles) {
  struct Point {
    double weight, x, y;
  };
  std::vector<Point> points;
  double weights = 0;
  double squared_weights = 0;
  double sum_x = 0;
  double sum_y = 0;
  for (const instrument::TwinSample& sample : samples) {
    const Point& point = points.emplace_back(Point{static_cast<double>(sample.weight),
                                                   static_cast<double>(sample.cycles),
                                                   static_cast<double>(sample.twin_cycles)});
    weights += point.weight;
    squared_weights += point.weight * point.weight;
    sum_x += point.weight * point.x;
    sum_y += point.weight * point.y;
  }
  if (sum_x == 0 || jobs == 0) return std::nullopt;
  TwinEstimate estimate;
  estimate.ratio = sum_y / sum_x;
  estimate.cycles = estimate.ratio * cycles;
  const double relative_length = sum_x / weights / (cycles / static_cast<double>(jobs));
  estimate.is_typical = relative_length > 0.5 && relative_length < 2;

  // Kish's effective size: samples of unequal weight say less than as many equal ones.
  const double size = weights * weights / squared_weights;
  if (std::round(size) < TwinEstimate::kFewestSamples) return estimate;
  double ratio_variance = 0;
  double job_variance = 0;
  for (const auto [weight, x, y] : points) {
    if (sum_x <= weight * x) return estimate;
    // The jackknife: how far the ratio moves without this sample.
    ratio_variance += std::pow((sum_y - weight * y) / (sum_x - weight * x) - estimate.ratio, 2);
    job_variance += weight / weights * std::pow(y - estimate.ratio * x, 2);
  }
  // The ratio is uncertain, and the other jobs scatter about it too.
  const double variance =
      cycles * cycles * ratio_variance + static_cast<double>(jobs) * job_variance;
  estimate.error = quantile(boost::math::students_t(size - 1), 0.975) * std::sqrt(variance);
  return estimate;
}

}  // namespace caper::tool::results

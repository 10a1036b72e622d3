#include "tools/lib/results/twin_estimate.hpp"

#include <algorithm>
#include <cmath>

#include "tools/lib/results/polynomial_fit.hpp"

namespace caper::tool::results {
namespace {

using Point = PolynomialFit::Point;
using Terms = PolynomialFit::Terms;

// Fewer can't tell a curve from their scatter.
constexpr double kFewestSamplesForACurve = 10;
// Of the estimate for the batches, the most that may rest on a guess at their jobs' lengths.
constexpr double kMostGuessedShare = 0.03;

/// The twin's cycles as a function of the C++ AFU's, which are in units of the sample's mean.
struct Model {
  double unit;
  double shortest, longest, variance;
  PolynomialFit ratio;
  PolynomialFit line;   ///< Or the ratio, if the sample allows no more.
  PolynomialFit curve;  ///< Or the line.
  bool is_ratio;
};

struct Part {
  double cycles = 0;
  double error = 0;
};

std::optional<Model> fit(std::span<const Point> points, double unit) {
  const std::optional<PolynomialFit> ratio = PolynomialFit::of(points, 1, 1);
  if (!ratio) return std::nullopt;
  const auto [shortest, longest] = std::ranges::minmax(points, {}, &Point::x);
  double weights = 0;
  double squares = 0;
  for (const Point& point : points) {
    weights += point.weight;
    squares += point.weight * std::pow(point.x - 1, 2);
  }
  const auto line = PolynomialFit::of(points, 0, 1);
  const auto curve = effective_size(points) >= kFewestSamplesForACurve
                         ? PolynomialFit::of(points, 0, 2)
                         : std::nullopt;
  return Model{unit,
               shortest.x,
               longest.x,
               squares / weights,
               *ratio,
               line.value_or(*ratio),
               curve.value_or(line.value_or(*ratio)),
               !line};
}

// No sample vouches for a length beyond its own, so the error there is the gap to a simpler model.
double doubt_at(const Model& model, double x) {
  const double edge = std::clamp(x, model.shortest, model.longest);
  const double rise = model.curve.at(x) - model.curve.at(edge);
  return std::abs(
      rise - (model.is_ratio ? (x - edge) * model.unit : model.line.at(x) - model.line.at(edge)));
}

/// `sums` gains their count and cycles.
Part estimate_alone(const Model& model, const instrument::JobLengths& lengths, Terms& sums) {
  double doubt = 0;
  for (const instrument::JobLengths::Bucket& bucket : lengths.buckets) {
    const auto jobs = static_cast<double>(bucket.jobs);
    const double x = static_cast<double>(bucket.cycles) / model.unit;
    if (jobs != 0) doubt += jobs * doubt_at(model, x / jobs);
    sums[0] += jobs;
    sums[1] += x;
  }
  sums[2] = lengths.squares / (model.unit * model.unit);
  return {model.curve.total(sums), model.curve.error(sums) + doubt};
}

// Only the ratio holds if a batch's jobs overlap. If they don't, the curve does, but the spread of
// their lengths is then only known from the sample, which is likely to lack the longest.
Part estimate_batches(const Model& model, double jobs, double x, bool& knows_lengths) {
  if (jobs < 1) return {model.ratio.total({0, x, 0}), 0};
  const Terms sums{jobs, x, x * x / jobs + jobs * model.variance};
  const double cycles = model.ratio.total(sums);
  const double guessed = std::abs(model.curve.coefficients()[2]) * jobs * model.variance;
  knows_lengths = guessed <= kMostGuessedShare * cycles;
  return {cycles, std::max(model.ratio.error(sums), std::abs(model.curve.total(sums) - cycles) +
                                                        model.curve.error(sums) + 2 * guessed)};
}

}  // namespace

std::optional<TwinEstimate> estimate_other_jobs(std::span<const instrument::TwinSample> samples,
                                                const OtherJobs& others) {
  std::vector<Point> points;
  Point sum{};
  for (const instrument::TwinSample& sample : samples) {
    if (sample.cycles == 0) continue;
    const Point& point = points.emplace_back(Point{static_cast<double>(sample.weight),
                                                   static_cast<double>(sample.cycles),
                                                   static_cast<double>(sample.twin_cycles)});
    sum = {sum.weight + point.weight, sum.x + point.weight * point.x,
           sum.y + point.weight * point.y};
  }
  if (sum.x == 0 || others.jobs == 0) return std::nullopt;
  const double ratio = sum.y / sum.x;
  const double unit = sum.x / sum.weight;
  const auto jobs = static_cast<double>(others.jobs);
  TwinEstimate estimate;
  estimate.cycles = ratio * others.cycles;
  estimate.is_typical = others.cycles > 0.5 * unit * jobs && others.cycles < 2 * unit * jobs;
  for (Point& point : points) point.x /= unit;
  const std::optional<Model> model = fit(points, unit);
  // A curve can't be followed far from its sample.
  if (!model || !estimate.is_typical ||
      std::round(effective_size(points)) < TwinEstimate::kFewestSamples) {
    return estimate;
  }

  Terms sums{};
  const Part alone = estimate_alone(*model, others.alone, sums);
  const Part batches =
      estimate_batches(*model, jobs - sums[0], std::max(0.0, others.cycles / unit - sums[1]),
                       estimate.knows_lengths);
  estimate.cycles = alone.cycles + batches.cycles;
  // A miss may cost the twin what it costs the C++ AFU, however much slower it is otherwise.
  const double slope = model->line.coefficients()[1] / unit;
  estimate.error = alone.error + batches.error + std::abs(slope - 1) * others.cold_cycles;
  return estimate;
}

}  // namespace caper::tool::results

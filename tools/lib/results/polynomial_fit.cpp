#include "tools/lib/results/polynomial_fit.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace caper::tool::results {
namespace {

using Terms = PolynomialFit::Terms;

double dot(const Terms& a, const Terms& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

struct NormalEquations {
  std::array<Terms, 3> left{};
  Terms right{};

  void add(const PolynomialFit::Point& point, double sign) {
    const Terms powers{1, point.x, point.x * point.x};
    for (std::size_t row = 0; row < powers.size(); ++row) {
      const double factor = sign * point.weight / point.x * powers[row];
      right[row] += factor * point.y;
      for (std::size_t i = 0; i < powers.size(); ++i) left[row][i] += factor * powers[i];
    }
  }
};

// By Gauss-Jordan elimination, which needs no pivoting for a positive definite matrix.
std::optional<Terms> solve(NormalEquations system, std::size_t lowest, std::size_t highest) {
  constexpr double kSmallestPivot = 1e-6;
  auto& [left, right] = system;
  const std::array<Terms, 3> given = left;
  for (std::size_t pivot = lowest; pivot <= highest; ++pivot) {
    if (left[pivot][pivot] <= kSmallestPivot * std::abs(given[pivot][pivot])) return std::nullopt;
    for (std::size_t row = lowest; row <= highest; ++row) {
      const double factor = row == pivot ? 0 : left[row][pivot] / left[pivot][pivot];
      right[row] -= factor * right[pivot];
      for (std::size_t i = lowest; i <= highest; ++i) left[row][i] -= factor * left[pivot][i];
    }
  }
  Terms solution{};
  for (std::size_t i = lowest; i <= highest; ++i) solution[i] = right[i] / left[i][i];
  return solution;
}

}  // namespace

double effective_size(std::span<const PolynomialFit::Point> points) {
  double weights = 0;
  double squares = 0;
  for (const PolynomialFit::Point& point : points) {
    weights += point.weight;
    squares += point.weight * point.weight;
  }
  return weights * weights / squares;
}

std::optional<PolynomialFit> PolynomialFit::of(std::span<const Point> points, std::size_t lowest,
                                               std::size_t highest) {
  NormalEquations all;
  for (const Point& point : points) all.add(point, 1);
  const std::optional<Terms> solution = solve(all, lowest, highest);
  const double freedom = effective_size(points) - static_cast<double>(highest - lowest + 1);
  if (!solution || freedom < 1) return std::nullopt;
  PolynomialFit fit;
  fit.coefficients_ = *solution;
  fit.quantile_ = quantile(boost::math::students_t(freedom), 0.975);
  double weights = 0;
  for (const Point& point : points) {
    NormalEquations rest = all;
    rest.add(point, -1);
    const std::optional<Terms> without = solve(rest, lowest, highest);
    if (!without) return std::nullopt;
    fit.without_each_.push_back(*without);
    fit.residual_variance_ += point.weight * std::pow(point.y - fit.at(point.x), 2);
    weights += point.weight;
  }
  fit.residual_variance_ /= weights;
  return fit;
}

double PolynomialFit::total(const Terms& sums) const { return dot(coefficients_, sums); }

double PolynomialFit::error(const Terms& sums) const {
  // The coefficients are uncertain, and the further points scatter about the curve too.
  double variance = sums[0] * residual_variance_;
  for (const Terms& without : without_each_)
    variance += std::pow(dot(without, sums) - total(sums), 2);
  return quantile_ * std::sqrt(variance);
}

}  // namespace caper::tool::results

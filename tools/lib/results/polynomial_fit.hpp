// Weighted least squares for a polynomial of degree 2 at most, with a jackknife.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace caper::tool::results {

class PolynomialFit {
 public:
  /// By the power of x.
  using Terms = std::array<double, 3>;

  /// x is above 0, and best near 1. The variance of y is taken to grow with it, so that the fit of
  /// the first power alone is the ratio of the sums.
  struct Point {
    double weight, x, y;
  };

  /// With the powers from `lowest` to `highest`. Nothing if the points don't determine them, even
  /// with any one left out.
  static std::optional<PolynomialFit> of(std::span<const Point> points, std::size_t lowest,
                                         std::size_t highest);

  [[nodiscard]] const Terms& coefficients() const { return coefficients_; }
  [[nodiscard]] double at(double x) const { return total({1, x, x * x}); }
  /// The sum of y over further points, from their count, the sum of x, and that of its squares.
  [[nodiscard]] double total(const Terms& sums) const;
  /// Half the width of that sum's 95% prediction interval.
  [[nodiscard]] double error(const Terms& sums) const;

 private:
  Terms coefficients_{};
  std::vector<Terms> without_each_;
  double residual_variance_ = 0;
  double quantile_ = 0;
};

/// Kish's effective size: points of unequal weight say less than as many equal ones.
double effective_size(std::span<const PolynomialFit::Point> points);

}  // namespace caper::tool::results

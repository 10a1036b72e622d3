#include "host/libs/forest/link_function.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <numbers>

namespace caper::forest::detail {
namespace {

/// By Winitzki's approximation of the inverse error function, as in ONNX Runtime.
double probit(double probability) {
  constexpr double kShape = 0.147;
  const double x = 2 * probability - 1;
  const double logarithm = std::log((1 - x) * (1 + x));
  const double middle = 2 / (std::numbers::pi * kShape) + logarithm / 2;
  const double square = std::sqrt(middle * middle - logarithm / kShape) - middle;
  return std::copysign(std::numbers::sqrt2 * std::sqrt(square), x);
}

double apply(Function function, double x) {
  switch (function) {
    case Function::Sigmoid:
      return 1 / (1 + std::exp(-x));
    case Function::Exp:
      return std::exp(x);
    case Function::Softplus:
      return std::log1p(std::exp(x));
    case Function::SignedSquare:
      return x * std::abs(x);
    case Function::Step:
      return x > 0 ? 1 : 0;
    case Function::Probit:
      return probit(x);
    default:
      return x;
  }
}

void softmax(std::span<double> scores, bool skips_zeros) {
  constexpr double kNearZero = 1e-7;
  const double highest = *std::ranges::max_element(scores);
  double total = 0;
  for (double& score : scores) {
    score = skips_zeros && std::abs(score) <= kNearZero ? 0 : std::exp(score - highest);
    total += score;
  }
  for (double& score : scores) score /= total;
}

void add_up_gaps(std::span<double> scores) {
  for (std::size_t i = 1; i < scores.size(); ++i) {
    const double softplus = std::max(scores[i], 0.0) + std::log1p(std::exp(-std::abs(scores[i])));
    scores[i] = scores[i - 1] + kLeastGap + softplus;
  }
}

}  // namespace

void LinkFunction::finish_margins(std::span<double> margins) const {
  for (std::size_t i = 0; i < margins.size(); ++i) {
    double margin = nan_means_no_value && std::isnan(margins[i]) ? 0 : margins[i] / divisor;
    if (!offsets.empty()) margin += offsets[i];
    margins[i] = rounds_to_float ? static_cast<float>(margin) : margin;
  }
}

void LinkFunction::score(std::span<const double> margins, std::span<double> scores) const {
  if (first_class != FirstClass::None) {
    scores[1] = apply(function, slope * margins[0]);
    scores[0] =
        first_class == FirstClass::Negation ? apply(function, -slope * margins[0]) : 1 - scores[1];
    return;
  }
  for (std::size_t i = 0; i < scores.size(); ++i) scores[i] = apply(function, slope * margins[i]);
  if (function == Function::Softmax || function == Function::SoftmaxOfNonzero) {
    softmax(scores, function == Function::SoftmaxOfNonzero);
  } else if (function == Function::Sort) {
    std::ranges::sort(scores,
                      [](double a, double b) { return std::is_lt(std::strong_order(a, b)); });
  } else if (function == Function::CumulativeSoftplus) {
    add_up_gaps(scores);
  }
}

std::int64_t LinkFunction::choose(std::span<const double> margins,
                                  std::span<const double> scores) const {
  if (decision) return margins[decision->margin] > decision->threshold ? 1 : 0;
  return std::ranges::max_element(scores) - scores.begin();
}

}  // namespace caper::forest::detail

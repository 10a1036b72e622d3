#include "host/libs/graph/check.hpp"

#include <fmt/format.h>

#include <cmath>

#include "host/libs/graph/kernels/cursor.hpp"

namespace caper::graph::detail {
namespace {

Shape position_in(const Shape& shape, Index element) {
  Shape position = shape;
  for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
    position[axis] = element % shape[axis];
  }
  return position;
}

/// A long double holds any 64-bit integer exactly.
std::vector<long double> exact_elements(const Array& array) {
  const auto widened = [](const auto& all) {
    return std::vector<long double>(all.begin(), all.end());
  };
  const View view = View::of(array);
  return array.type() == Type::Int64    ? widened(read_all<Index>(view))
         : array.type() == Type::UInt64 ? widened(read_all<std::uint64_t>(view))
                                        : widened(read_all<double>(view));
}

}  // namespace

double check_against(const Array& reference, const Array& result, const Tolerance& tolerance,
                     const std::string& context) {
  // Attention's masks hold such values in place of infinity, and would excuse any error.
  constexpr long double kMask = 1e30L;
  const std::vector<long double> wanted = exact_elements(reference);
  const std::vector<long double> given = exact_elements(result);
  long double scale = 0;
  for (const long double each : wanted) {
    if (std::abs(each) < kMask) scale = std::max(scale, std::abs(each));
  }
  const Type type = reference.type();
  const double usual = size_of(type) <= 2 ? 1e-2 : 1e-4;
  const double relative = tolerance.relative.value_or(is_float(type) ? usual : 0);
  const double absolute = tolerance.absolute.value_or(relative * static_cast<double>(scale));
  long double largest = 0;
  long double worst_excess = 0;
  std::size_t worst = 0;
  Index failures = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (given[i] == wanted[i] || (std::isnan(given[i]) && std::isnan(wanted[i]))) continue;
    const long double error = std::abs(given[i] - wanted[i]);
    const long double excess =
        std::isfinite(error) ? error - absolute - relative * std::abs(wanted[i]) : INFINITY;
    if (std::abs(wanted[i]) < kMask) largest = std::max(largest, error);
    if (excess > 0) ++failures;
    if (excess > worst_excess) std::tie(worst_excess, worst) = std::pair(excess, i);
  }
  if (failures == 0) return static_cast<double>(scale > 0 ? largest / scale : largest);
  const int digits = is_float(type) ? 9 : 20;
  throw MismatchError(
      context,
      fmt::format("element {} is {:.{}g}, and the reference has {:.{}g}; {} of {} elements are "
                  "outside the tolerance, which is {:.3g} plus {:.3g} of the reference",
                  text_of(position_in(reference.shape(), static_cast<Index>(worst))), given[worst],
                  digits, wanted[worst], digits, failures, wanted.size(), absolute, relative));
}

}  // namespace caper::graph::detail

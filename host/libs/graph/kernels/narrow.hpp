// The types of 8 bits or fewer that C++ lacks. Each element lies in the low bits of its own byte.
#pragma once

#include "host/libs/graph/view.hpp"

namespace caper::graph::detail {

/// The value of each byte.
const std::array<double, 256>& narrow_values(Type type);
/// A float is rounded to nearest even. One that is too large becomes infinite, or else NaN, or else
/// the largest, whichever the type has. An integer wraps.
std::uint8_t narrow_byte(Type type, double value);
/// Of any type of float.
double largest_finite(Type type);

}  // namespace caper::graph::detail

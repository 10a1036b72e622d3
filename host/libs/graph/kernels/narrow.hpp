// The types of 8 bits or fewer that C++ lacks. Each element lies in the low bits of its own byte.
#pragma once

#include "host/libs/graph/view.hpp"

namespace caper::graph::detail {

/// The value of each byte.
const std::array<double, 256>& narrow_values(Type type);
/// A float is rounded to nearest even. One that is too large becomes infinite, or else NaN, or else
/// the largest, whichever the type has. ONNX leaves open what a float gives that is outside a type
/// of integer, and its own cases have 0.
std::uint8_t narrow_byte(Type type, double value);
/// An integer wraps.
template <std::integral Integer>
std::uint8_t narrow_byte(Type type, Integer value) {
  if (is_float(type)) return narrow_byte(type, static_cast<double>(value));
  return static_cast<std::uint8_t>(static_cast<unsigned>(value) & ((1U << bits_of(type)) - 1));
}
/// Of any type of float.
double largest_finite(Type type);

}  // namespace caper::graph::detail

#pragma once

#include "tools/lib/build/verilog/outline.hpp"

namespace caper::tool::build {

/// An old Verilator applies a <= by copying the whole variable back, which undoes any = to it
/// meanwhile. To an array's element it applies just the bits assigned, as the standard says. So
/// this moves each variable that has a <= at one of the `locations` (FILE:LINE) into an array of
/// one.
std::string with_array_assignments(std::string_view source, const Names& locations);

}  // namespace caper::tool::build

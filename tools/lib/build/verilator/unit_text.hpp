// Joins generated files, optimised and not, into the text of one translation unit.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace caper::tool::build {

using FunctionNames = std::set<std::string, std::less<>>;

/// The functions that Verilator's C++ defines.
FunctionNames defined_functions(std::string_view code);

/// Code that is not to be optimised, though it follows the definitions of `optimised` in a unit
/// that is.
std::string as_unoptimised(std::string_view code, const FunctionNames& optimised);

}  // namespace caper::tool::build

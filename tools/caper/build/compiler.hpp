#pragma once

#include <string>

#include "build/recipe.hpp"
#include "build/verbosity.hpp"
#include "system/installation.hpp"

namespace caper::tool {

/// $CXX or c++.
Arguments compiler();

/// The start of a command that links kLinkedModule in `directory`, and exports its entry point
/// alone.
Arguments link_command(const fs::path& directory);
inline constexpr const char* kLinkedModule = "module.afu";

/// Names the compiler and the kit that modules are built with.
std::string compiler_identity();

/// Compiles what Verilator wrote into `directory`, with the pin adapter, and returns the module.
/// It uses the system's compiler and not Verilator's makefile, whose compiler may need a newer C++
/// library than the user's program loads.
fs::path compile_module(const Recipe& recipe, const fs::path& directory,
                        const fs::path& verilator_include, Verbosity verbosity);

}  // namespace caper::tool

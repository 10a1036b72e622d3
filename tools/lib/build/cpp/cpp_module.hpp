#pragma once

#include "tools/lib/build/design.hpp"
#include "tools/lib/build/verbosity.hpp"

namespace caper::tool::build {

/// The sources of a C++ AFU, as the user named them.
struct CppDesign {
  std::vector<fs::path> files;
  std::vector<fs::path> include_directories{};
  Arguments defines{};
  Arguments flags{};  ///< For the compiler, when it compiles and when it links.
};

/// Compiles it with the kit, unless the cache has it. Returns the module's place in the cache.
fs::path build_cpp_module(const CppDesign& design, Verbosity verbosity);

}  // namespace caper::tool::build

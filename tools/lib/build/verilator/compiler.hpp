// Compiles and links what Verilator writes. It uses the system's compiler and not Verilator's
// makefile, whose compiler may need a newer C++ library than the user's program loads.
#pragma once

#include <string>

#include "tools/lib/build/build_directory.hpp"
#include "tools/lib/build/build_manifest.hpp"
#include "tools/lib/build/verbosity.hpp"
#include "tools/lib/build/verilator/optimisation.hpp"
#include "tools/lib/build/verilator/verilator.hpp"

namespace caper::tool::build {

/// A hash of the C++ headers that the design, its -CFLAGS or the environment bring in.
std::string headers_identity(const BuildManifest& manifest, const Verilator& verilator,
                             const BuildDirectory& directory);

struct CompiledDesign {
  std::vector<fs::path> objects;  ///< In the cache.
  /// What has just been compiled, with the keys by which later builds may find it.
  std::vector<std::pair<std::string, fs::path>> keys;
};

/// Compiles the C++ in `directory` with the pin adapter.
CompiledDesign compile_design(const BuildManifest& manifest, const VerilatorOutput& translation,
                              const fs::path& verilator_include, const BuildDirectory& directory,
                              Processors processors, Verbosity verbosity);

/// Gives the module's place in the cache.
fs::path link_design(const BuildManifest& manifest, std::span<const fs::path> objects, bool waves,
                     const Verilator& verilator, const BuildDirectory& directory);

}  // namespace caper::tool::build

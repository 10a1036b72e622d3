#pragma once

#include <string>

#include "psl_model/interface/module.hpp"
#include "tools/lib/build/cpp/cpp_module.hpp"
#include "tools/lib/build/design.hpp"
#include "tools/lib/build/verbosity.hpp"

namespace caper::tool::build {

struct BuildOptions {
  fs::path output;
  RtlDesign design;
  CppDesign cpp;          ///< If it has files, `design` is not used.
  std::string verilator;  ///< Empty for the default.
  Verbosity verbosity = Verbosity::Normal;
};

/// `caper build`.
void build_module(const BuildOptions& options);

/// The module for a SPEC: a built-in name, a module, a source file or a file list. With `waves`,
/// one that can record them, if it is RTL. What has to be built is kept in the cache.
fs::path resolve_module(const std::string& spec, bool waves, Verbosity verbosity);

/// The same for a file that is known to be a module.
fs::path with_waves_if_wanted(const fs::path& file, bool waves, Verbosity verbosity);
/// Builds RTL again from an encoded BuildManifest.
fs::path module_from_manifest(std::string_view encoded, bool waves, Verbosity verbosity);

/// The name of a module's top-level RTL module.
std::string top_of(const psl::Module& module);

}  // namespace caper::tool::build

// Builds VHDL into a module that runs it in GHDL.
#pragma once

#include "tools/lib/build/build_manifest.hpp"
#include "tools/lib/build/design.hpp"
#include "tools/lib/build/verbosity.hpp"

namespace caper::tool::build {

/// What a BuildManifest has in place of a Verilator.
inline constexpr const char* kGhdl = "ghdl";

/// Refuses Verilog among the files. Its top is empty if that is still to be found.
BuildManifest vhdl_manifest(const RtlDesign& design);

/// Returns the module's place in the cache.
fs::path build_vhdl(BuildManifest manifest, Verbosity verbosity);

}  // namespace caper::tool::build

// The C++ of a VHDL design's module.
#pragma once

#include <optional>

#include "tools/lib/build/vhdl/ghdl.hpp"

namespace caper::tool::build::vhdl {

struct ModuleParts {
  std::vector<SourceFile> sources;  ///< The last is the bench.
  std::vector<Signal> signals;
  rtl::ghdl::Shape shape{};
  std::optional<Binding> binding;  ///< None for the PSL's ports.
  Arguments analysis_flags;
  Arguments run_flags;
  std::string wave_signals;
  std::string psl_adapter{};  ///< The C++ for the PSL's ports.
};

/// It takes in three files as it is assembled: caper_manifest, caper_plugin, and caper_sources,
/// which is the sources' texts one after another.
std::string entry_point(const ModuleParts& parts);

}  // namespace caper::tool::build::vhdl

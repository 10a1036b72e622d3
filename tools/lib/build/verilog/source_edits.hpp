// Edits that make Verilator treat a design as other simulators do, or refuse it at a line.
#pragma once

#include "tools/lib/build/build_manifest.hpp"
#include "tools/lib/build/verilog/verilog_text.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::build {

/// What can't be simulated is marked in the source. Verilator works out parameters and time units,
/// and drops test benches and branches that are never taken, so the marks that reach its C++ are
/// the ones that matter.
class Marks {
 public:
  /// A statement. `reason` is the refusal if it can run.
  std::string statement(std::string reason);
  void refuse_any_in(std::string_view generated) const;

 private:
  Arguments reasons_;
};

struct EditedSource {
  std::string text;
  Arguments folders;  ///< The manifest's, and those of the files that read other files.
  Marks marks;
  bool has_delays = false;  ///< Of the kind that only the netlist can judge.
};

EditedSource edit_source(const BuildManifest& manifest, std::string_view verilator_version,
                         bool verilator_is_current);

/// `directory` has the C++ of that source.
void refuse_marked_code(const EditedSource& source, const fs::path& directory);

}  // namespace caper::tool::build

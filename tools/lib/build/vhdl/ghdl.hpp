// GHDL at build time, where it checks a design and tells of its ports.
#pragma once

#include "tools/lib/build/build_directory.hpp"
#include "tools/lib/build/vhdl/project.hpp"
#include "tools/lib/build/vhdl/signals.hpp"

namespace caper::tool::build::vhdl {

/// Changes with GHDL. Refuses a missing one, and one that can't load a library as it runs.
std::string ghdl_identity(const BuildDirectory& directory);

struct GhdlFlags {
  /// Sorts the user's flags, and refuses those that Caper has its own way for.
  explicit GhdlFlags(const Arguments& given);

  Arguments analysis;
  Arguments run;
  Arguments standards;  ///< To try in turn.
  Arguments generics;   ///< As NAME=VALUE.
};

/// A design that GHDL has analysed and elaborated.
class Elaboration {
 public:
  /// Refuses one with an error or an unbound instance, after showing GHDL's messages.
  Elaboration(Hierarchy design, const GhdlFlags& flags, const BuildDirectory& directory);

  [[nodiscard]] const Hierarchy& design() const { return design_; }
  /// With the standard that it was found to follow.
  [[nodiscard]] const Arguments& analysis_flags() const { return analysis_; }
  [[nodiscard]] const std::string& warnings() const { return warnings_; }

  [[nodiscard]] std::vector<Signal> signals() const;
  /// GHDL 2.0's FST writer crashes at an instance in a block statement. If this one would, it gives
  /// a wave option file with all other signals.
  [[nodiscard]] std::string wave_signals() const;
  /// Refuses a bench that GHDL can't analyse.
  void check(const std::string& bench) const;

 private:
  [[nodiscard]] ProcessResult ghdl(const char* command, const std::string& library,
                                   const Arguments& rest) const;
  [[nodiscard]] ProcessResult import_files() const;
  [[nodiscard]] ProcessResult run(const std::string& bench, const Arguments& options) const;
  [[nodiscard]] std::string with_names(const std::string& log) const;
  void require_bound(const ProcessResult& tree) const;
  [[noreturn]] void refuse_with(const std::string& messages, const std::string& reason) const;

  Hierarchy design_;
  const BuildDirectory& directory_;
  ScratchDirectory work_;
  Arguments analysis_;
  Arguments run_;
  Arguments in_blocks_;
  std::string warnings_;
};

}  // namespace caper::tool::build::vhdl

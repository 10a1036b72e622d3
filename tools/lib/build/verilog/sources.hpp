#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/lib/build/design.hpp"

namespace caper::tool::build {

struct Sources {
  /// Each once, and after the packages and macros that it needs; otherwise in the order given.
  std::vector<fs::path> files;
  /// Where included files are, other than beside the file that includes them.
  std::vector<fs::path> include_path;
  /// Each included file, and the name it is included by.
  std::map<fs::path, std::string> included;
  /// The include directories, and those of the files.
  std::vector<fs::path> folders;
  /// Those of the files that seem to hold only modules that the AFU does not use.
  std::vector<fs::path> spare;
};

/// Adds any module or package NAME that the design uses but lacks, from NAME.sv or NAME.v in an
/// include directory, beside one of its files, in `libraries` or in the current directory.
Sources resolve_sources(const RtlDesign& design, const std::vector<fs::path>& libraries);

}  // namespace caper::tool::build

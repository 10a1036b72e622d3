#pragma once

#include <vector>

#include "build/design.hpp"

namespace caper::tool {

struct Sources {
  /// Each once, and after the packages and macros that it needs; otherwise in the order given.
  std::vector<fs::path> files;
  std::vector<fs::path> search_path;
};

/// Adds any module or package NAME that the design uses but lacks, from NAME.sv or NAME.v in an
/// include directory, beside one of its files, or in `libraries`.
Sources gather_sources(const Design& design, const std::vector<fs::path>& libraries);

}  // namespace caper::tool

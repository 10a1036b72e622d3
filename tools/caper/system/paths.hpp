#pragma once

#include <vector>

#include "system/commands.hpp"
#include "system/installation.hpp"

namespace caper::tool {

/// As require_distinct_files(), and no output may replace a program, a module or source code.
void require_distinct(const std::vector<fs::path>& outputs, const Arguments& inputs);

}  // namespace caper::tool

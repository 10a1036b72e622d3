#pragma once

#include <vector>

#include "tools/lib/system/installation.hpp"
#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::results {

/// As require_distinct_files(), and no output may replace a program, a module or source code.
void require_distinct(const std::vector<fs::path>& outputs, const Arguments& inputs);

fs::path wave_of_card(const fs::path& wave, std::size_t card);

}  // namespace caper::tool::results

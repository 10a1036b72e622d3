#pragma once

#include <vector>

#include "system/commands.hpp"
#include "system/installation.hpp"

namespace caper::tool {

/// By which other processes reach a descriptor of this one. A script may close those it inherits.
std::string path_for_others(int descriptor);

/// Refuses an output that would replace another, or an input.
void require_distinct(const std::vector<fs::path>& outputs, const Arguments& inputs);

}  // namespace caper::tool

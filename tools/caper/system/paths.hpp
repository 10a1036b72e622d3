#pragma once

#include <vector>

#include "system/installation.hpp"

namespace caper::tool {

/// By which other processes reach a descriptor of this one. A script may close those it inherits.
std::string path_for_others(int descriptor);

/// Refuses two names for one file, where one of them is to be written.
void require_distinct(const std::vector<fs::path>& files);

}  // namespace caper::tool

#pragma once

#include <span>

#include "tools/lib/build/skipping/functions.hpp"

namespace caper::tool::build::skipping {

/// Sets Variable::is_tracked for what may be a counter, and for what its value may be copied to.
/// Any choice is sound, as a proof fails if another variable would change. Tracking more skips
/// more, but takes longer to compile.
void choose_counters(std::span<const SourceFile> files,
                     const std::unordered_set<std::string_view>& fixed_ports);

}  // namespace caper::tool::build::skipping

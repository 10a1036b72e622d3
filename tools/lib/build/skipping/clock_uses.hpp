#pragma once

#include "host/base/words.hpp"
#include "tools/lib/build/skipping/effects.hpp"

namespace caper::tool::build::skipping {

/// Verilator runs the logic that depends on inputs alone in every evaluation. Gives the function
/// for that, if a change of nothing but those clocks leaves it nothing to do, and otherwise null.
const Function* input_logic_apart_from(const Arguments& clocks, std::span<const SourceFile> files,
                                       const Effects& effects);

}  // namespace caper::tool::build::skipping

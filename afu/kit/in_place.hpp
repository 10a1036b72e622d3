// For Caper's own AFUs at fast speed: working on the program's memory where it lies, when a copy
// into the AFU's buffer would take longer than the work. The accesses are timed and counted as if
// they had been made. They lose what docs/model/coherence.md promises of a line that the program is
// changing meanwhile.
#pragma once

#include <caper/afu/access.hpp>

#include "psl_model/interface/guard.hpp"

namespace caper::afu {

/// What such work has to run under, on any thread. It is null if the AFU has no way but to copy: at
/// other speeds, in directed mode, or when the program is in another process.
psl::Guard in_place_guard();

/// Whether the card runs at fast speed.
bool is_fast();

/// A read or a write that takes the same time with a `buffer` and without. Without, it moves
/// nothing and never fails.
Pending<> move_in_bulk(const detail::Extent& extent, std::byte* buffer, bool store);

}  // namespace caper::afu

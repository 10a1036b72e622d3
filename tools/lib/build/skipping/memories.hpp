#pragma once

#include <span>

#include "tools/lib/build/skipping/functions.hpp"

namespace caper::tool::build::skipping {

/// Sets Variable::is_memory for the large arrays that few statements write.
void choose_memories(std::span<const SourceFile> files);

/// The part of a memory that `place` is in, without the index of a word of a wide element.
const Expression* memory_element(const Expression* place);

}  // namespace caper::tool::build::skipping

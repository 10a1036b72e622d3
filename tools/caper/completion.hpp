// What the scripts in tools/completion ask of `caper __complete`.
#pragma once

#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::cli {

/// Prints what may finish the last of `words`, which are those after `caper`. The first line says
/// what the shell is to add:
///
///     none 0
///     files N [EXTENSION...]    whose names begin at the word's Nth byte, counted from 0
///     folders N
///     program N                 whatever suits the command line that begins at word N
///
/// Each further line is a whole word, a tab, and what the word means. No space is to follow a word
/// that ends in `=`.
void print_completion(const Arguments& words);

}  // namespace caper::tool::cli

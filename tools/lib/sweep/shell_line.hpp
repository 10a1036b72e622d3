#pragma once

#include <string>
#include <vector>

#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::sweep {

/// The commands, joined by &&, as one line of printable UTF-8 that any POSIX shell reads back to
/// the same words, whatever bytes they hold.
std::string shell_line(const std::vector<Arguments>& commands);

bool is_utf8(const std::string& text);

}  // namespace caper::tool::sweep

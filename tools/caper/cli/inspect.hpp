#pragma once

#include <string>

namespace caper::tool {

/// `caper list`.
void list_builtins();

/// `caper info`. Returns the exit status.
int show_info(const std::string& spec);

}  // namespace caper::tool

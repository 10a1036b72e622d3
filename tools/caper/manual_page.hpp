#pragma once

#include <string>

namespace caper::tool::cli {

/// caper(1): tools/manual/caper.1.in, filled in from the tables of commands, flags and profiles.
std::string manual_page(const std::string& outline);

}  // namespace caper::tool::cli

#pragma once

#include <optional>
#include <string>

#include "host/profile/profile.hpp"

namespace caper::tool {

/// `caper list`.
void list_builtins();

/// Prints that profile as a file, or else lists the built-in ones.
void show_profiles(const std::optional<profile::Profile>& one);

/// `caper info`. Returns the exit status.
int show_info(const std::string& spec);

}  // namespace caper::tool

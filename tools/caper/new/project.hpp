#pragma once

#include <string>

#include "system/installation.hpp"

namespace caper::tool {

struct ProjectOptions {
  fs::path directory;  ///< Its last part is the project's name.
  bool rtl = false;
};

/// `caper new`. It overwrites nothing.
void new_project(const ProjectOptions& options);

}  // namespace caper::tool

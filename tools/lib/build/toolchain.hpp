// The compiler and the linker, and what tells one state of them from another.
#pragma once

#include <functional>

#include "tools/lib/build/build_directory.hpp"

namespace caper::tool::build {

/// $CXX or c++.
Arguments compiler();

/// A hash of the compiler, the environment that steers it, and the kit that modules are built with.
std::string compiler_identity(const Arguments& compiler, const BuildDirectory& directory);

/// Changes when the program is replaced or edited.
std::string program_identity(const std::string& program);

/// The values of these environment variables.
std::string environment_identity(std::initializer_list<const char*> names);

/// A hash of each file that the flags name, as in FILE, @FILE or -flag=FILE.
std::string named_files_identity(const Arguments& flags);

struct LinkRequest {
  std::string compiler_identity;
  Arguments inputs;  ///< Caper's own flags, and objects in the cache.
  Arguments user_flags;
  /// Is shown the linker's outcome, and refuses a bad one.
  std::function<void(const ProcessResult&)> check;
};

/// Links a module that exports its entry point alone, and gives its place in the cache. Only the
/// linker knows which files a user's flags make it read, so with any of those it always runs.
fs::path link_module(const LinkRequest& link, const BuildDirectory& directory);

}  // namespace caper::tool::build

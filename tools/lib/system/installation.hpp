// The tree that this command was built or installed in.
#pragma once

#include "host/base/files.hpp"

namespace caper::tool::inline system {

inline fs::path installed(const char* relative_to_bin) {
  return (fs::read_symlink("/proc/self/exe").parent_path() / relative_to_bin).lexically_normal();
}

inline fs::path library_directory() { return installed(CAPER_BIN_TO_LIB); }
inline fs::path builtin_directory() { return library_directory() / "afu"; }
inline fs::path kit_directory() { return library_directory() / "kit"; }
inline fs::path include_directory() { return installed(CAPER_BIN_TO_INCLUDE); }
inline fs::path hdl_directory() { return installed(CAPER_BIN_TO_DATA) / "hdl"; }
inline fs::path template_directory() { return installed(CAPER_BIN_TO_DATA) / "templates"; }

}  // namespace caper::tool::inline system

// Build products under $XDG_CACHE_HOME/caper, named by a hash of what they were made from.
// Any of it may be deleted while no build runs.
#pragma once

#include <string>
#include <string_view>

#include "system/installation.hpp"

namespace caper::tool {

std::string content_hash(std::string_view bytes);

/// A directory of the cache, made if need be.
fs::path cache_directory(const char* name);

/// Marks an entry as just used.
void touch(const fs::path& entry);

/// Removes what has not been used for a long time, and what interrupted builds left behind.
void prune_cache();

class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace caper::tool

// Build artifacts under $XDG_CACHE_HOME/caper, named by a hash of their own bytes, and found by a
// key: the hash of all that they were made from. Any of it may be deleted or damaged while no build
// runs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/lib/system/installation.hpp"

namespace caper::tool::build {

std::string content_hash(std::string_view bytes);

/// A directory of the cache, made if need be.
fs::path cache_directory(const char* name);

/// Stores an artifact, and gives its file.
fs::path store_artifact(std::string_view bytes, std::string_view extension);

/// Notes which stored artifacts belong to a key.
void store_key(const std::string& key, const std::vector<fs::path>& artifacts);

/// A key's artifacts, if all are still whole.
std::optional<std::vector<fs::path>> look_up_key(const std::string& key);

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

}  // namespace caper::tool::build

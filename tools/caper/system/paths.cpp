#include "system/paths.hpp"

#include <set>

#include "system/refusal.hpp"

namespace caper::tool {

std::string path_for_others(int descriptor) {
  // Padded, as the environment's length moves the program's stack.
  return fmt::format("/proc/{:/>7}/fd/{}", fs::read_symlink("/proc/self").string(), descriptor);
}

void require_distinct(const std::vector<fs::path>& files) {
  std::set<fs::path> seen;
  for (const fs::path& file : files) {
    std::error_code ignored;
    if (fs::is_other(file, ignored)) continue;
    if (!seen.insert(fs::weakly_canonical(fs::absolute(file), ignored)).second) {
      refuse("{} is named for two files, and one would overwrite the other", file.string());
    }
  }
}

}  // namespace caper::tool

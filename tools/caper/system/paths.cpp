#include "system/paths.hpp"

#include <set>

#include "runtime/module_loader.hpp"
#include "system/refusal.hpp"

namespace caper::tool {

std::string path_for_others(int descriptor) {
  // Padded, as the length of its arguments and environment moves the program's stack.
  return fmt::format("/proc/{:/>7}/fd/{:/>7}", fs::read_symlink("/proc/self").string(), descriptor);
}

void require_distinct(const std::vector<fs::path>& outputs, const Arguments& inputs) {
  std::set<fs::path> seen;
  for (const fs::path& file : outputs) {
    std::error_code ignored;
    if (is_stream(file)) continue;
    // As an AFU that the program names itself.
    if (runtime::is_elf(file))
      refuse("writing {} would replace a program or a module", file.string());
    for (const std::string& input : inputs) {
      if (fs::equivalent(file, input, ignored))
        refuse("writing {} would replace an input", file.string());
    }
    if (!seen.insert(fs::weakly_canonical(fs::absolute(file), ignored)).second) {
      refuse("{} is named for two files, and one would overwrite the other", file.string());
    }
  }
}

}  // namespace caper::tool

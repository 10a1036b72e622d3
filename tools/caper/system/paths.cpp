#include "system/paths.hpp"

#include "host/base/distinct_files.hpp"
#include "host/runtime/module_loader.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

/// What an AFU or a program may include or load, though no command line names it.
bool is_source(const fs::path& file) {
  static constexpr std::array kExtensions{
      ".c",  ".cc", ".cpp", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx", ".inc", ".ipp",  ".v",
      ".vh", ".sv", ".svh", ".svi", ".vlt", ".f", ".vc", ".hex", ".mem", ".py",  ".toml", ".sh"};
  return std::ranges::count(kExtensions, file.extension().string()) != 0 && !fs::is_empty(file);
}

}  // namespace

void require_distinct(const std::vector<fs::path>& outputs, const Arguments& inputs) {
  require_distinct_files(outputs, inputs);
  for (const fs::path& file : outputs) {
    if (is_stream(file) || !fs::exists(file)) continue;
    // As an AFU that the program names itself.
    if (runtime::is_elf(file))
      refuse("writing {} would replace a program or a module", file.string());
    if (is_source(file) || is_source(final_path(file)))
      refuse("writing {} would replace a source file", file.string());
  }
}

}  // namespace caper::tool

#include "tools/lib/results/output_files.hpp"

#include "host/base/distinct_files.hpp"
#include "host/base/refusal.hpp"
#include "host/runtime/module_loader.hpp"

namespace caper::tool::results {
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

fs::path wave_of_card(const fs::path& wave, std::size_t card) {
  fs::path file = fs::absolute(wave).lexically_normal();
  if (card != 0) file.replace_extension(fmt::format("card{}{}", card, file.extension().string()));
  return file;
}

}  // namespace caper::tool::results

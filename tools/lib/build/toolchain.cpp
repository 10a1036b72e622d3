#include "tools/lib/build/toolchain.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "host/base/refusal.hpp"

namespace caper::tool::build {

Arguments compiler() {
  const char* chosen = std::getenv("CXX");
  const Arguments words = split_at_spaces(chosen != nullptr ? chosen : "");
  return words.empty() ? Arguments{"c++"} : words;
}

std::string program_identity(const std::string& program) {
  const std::optional<std::string> file = find_program(program);
  if (!file) return program;
  return fmt::format("{} {} {}", fs::canonical(*file).string(), fs::file_size(*file),
                     fs::last_write_time(*file).time_since_epoch().count());
}

std::string environment_identity(std::initializer_list<const char*> names) {
  std::string values;
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) values += fmt::format("{}={}\n", name, value);
  }
  return values;
}

std::string named_files_identity(const Arguments& flags) {
  std::string hashes;
  for (const std::string& flag : flags) {
    for (const std::string& name : {flag, flag.substr(flag.find_last_of("@=,") + 1)}) {
      std::error_code ignored;
      if (!fs::is_regular_file(name, ignored)) continue;
      hashes += content_hash(read_file(name));
      break;
    }
  }
  return hashes;
}

std::string compiler_identity(const Arguments& compiler, const BuildDirectory& directory) {
  std::string identity = CAPER_VERSION;
  // The macros show the flags that a wrapper adds.
  for (const Arguments& question : {Arguments{"--version"}, {"-E", "-dM", "-xc++", "/dev/null"}}) {
    Arguments command = compiler;
    append(command, question);
    identity += directory.run(command).output;
  }
  for (const std::string& word : compiler) identity += program_identity(word) + '\n';
  identity += named_files_identity({compiler.begin() + 1, compiler.end()});
  identity += environment_identity({"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH",
                                    "COMPILER_PATH", "GCC_EXEC_PREFIX", "CCC_OVERRIDE_OPTIONS",
                                    "CPPFLAGS", "CXXFLAGS", "LDFLAGS"});
  if (!fs::is_directory(kit_directory())) {
    refuse("this installation of Caper lacks {}", kit_directory().string());
  }
  const std::set<fs::path> kit(fs::recursive_directory_iterator(kit_directory()), {});
  for (const fs::path& file : kit) {
    if (fs::is_regular_file(file)) identity += read_file(file);
  }
  return content_hash(identity);
}

fs::path link_module(const LinkRequest& link, const BuildDirectory& directory) {
  const std::string key =
      content_hash(fmt::format("{}\n{}", link.compiler_identity, fmt::join(link.inputs, "\n")));
  if (link.user_flags.empty()) {
    if (const auto kept = look_up_key(key)) return kept->at(0);
  }
  const fs::path exports = directory.path() / "exports";
  const fs::path linked = directory.path() / "module.afu";
  write_file(exports, "{ global: caper_afu_module; local: *; };\n");
  Arguments command = compiler();
  append(command, {"-shared", "-pthread", "-fPIC", "-Wl,--gc-sections", "-o", linked.string(),
                   "-Xlinker", "--version-script=" + exports.string()});
#ifdef CAPER_SANITIZE
  // The kit's libraries were compiled with it.
  command.emplace_back("-fsanitize=" CAPER_SANITIZE);
#endif
  append(command, link.inputs);
  append(command, link.user_flags);
  // So that the shared library that is loaded is the one that was linked.
  for (std::size_t i = 0; i < link.user_flags.size(); ++i) {
    const std::string& flag = link.user_flags[i];
    if (!flag.starts_with("-L") || (flag == "-L" && i + 1 == link.user_flags.size())) continue;
    const fs::path folder = flag == "-L" ? link.user_flags[i + 1] : flag.substr(2);
    append(command, {"-Xlinker", "-rpath=" + fs::absolute(folder).string()});
  }
  link.check(directory.run(command));
  fs::path module = store_artifact(read_file(linked), ".afu");
  if (link.user_flags.empty()) store_key(key, {module});
  return module;
}

}  // namespace caper::tool::build

#include "build/compiler.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cstdlib>
#include <map>
#include <set>
#include <sstream>

#include "build/cache.hpp"
#include "build/diagnostics.hpp"
#include "build/initial_state.hpp"
#include "build/ports.hpp"
#include "build/verilator.hpp"
#include "runtime/unique_fd.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

// Generated files are compiled in groups of about this size: larger ones inline better, and
// smaller ones use more cores.
constexpr std::uintmax_t kGroupBytes = 1 << 20;

// -O3 measured no faster.
constexpr const char* kFastOptimisation = "-O2";

constexpr const char* kEntryPoint = R"(
#include "{class}.h"
#include "{class}__Syms.h"
#include "rtl/verilated_afu.hpp"
asm(".pushsection .rodata\ncaper_recipe:\n.incbin \"caper_recipe\"\ncaper_recipe_end:\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char caper_recipe[], caper_recipe_end[];
static void caper_clear_inputs({class}& top) {{
{clearing}}}
extern "C" __attribute__((visibility("default"))) const caper::psl::Module* caper_afu_module() {{
  static const caper::psl::Module module =
      caper::rtl::describe_module<{class}, caper_clear_inputs>("{abi}", caper_recipe, caper_recipe_end);
  return &module;
}}
)";

Arguments compile_command() {
  Arguments command = compiler();
  append(command, {"-std=c++20", "-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden",
                   "-ffunction-sections", "-w", "-DVERILATOR=1", "-DVL_TIME_CONTEXT"});
  return command;
}

/// The variables of Verilator's list of classes, such as VM_CLASSES_FAST and VM_TRACE.
std::map<std::string, Arguments> read_variables(const fs::path& makefile) {
  std::map<std::string, Arguments> variables;
  std::istringstream lines(read_file(makefile));
  Arguments* values = nullptr;
  for (std::string line; std::getline(lines, line);) {
    Arguments words = split_at_spaces(line);
    if (line.starts_with("VM_") && words.size() >= 2) {
      values = &variables[words[0]];
      words.erase(words.begin(), words.begin() + 2);
    }
    const bool continued = std::erase(words, "\\") != 0;
    if (values != nullptr) append(*values, words);
    if (!continued) values = nullptr;
  }
  return variables;
}

std::string input_clearing(const fs::path& directory) {
  std::string statements;
  for (const std::string& input :
       input_names(read_file(directory / fmt::format("{}.h", kClassName)))) {
    statements += fmt::format("  std::memset(&top.{0}, 0, sizeof top.{0});\n", input);
  }
  return statements;
}

/// The values that the user gave Verilator's -CFLAGS or -LDFLAGS.
Arguments values_of(const Arguments& flags, std::string_view name) {
  Arguments values;
  for (std::size_t i = 0; i + 1 < flags.size(); ++i) {
    if (flags[i].starts_with('-') && flags[i].ends_with(name)) values.push_back(flags[++i]);
  }
  return values;
}

class ModuleBuild {
 public:
  ModuleBuild(const Recipe& recipe, const fs::path& directory, const fs::path& verilator_include)
      : recipe_(recipe),
        directory_(directory),
        verilator_include_(verilator_include),
        variables_(read_variables(directory / fmt::format("{}_classes.mk", kClassName))) {
    append(common_, values_of(recipe.flags, "CFLAGS"));
  }

  fs::path run(Verbosity verbosity) {
    const runtime::UniqueFd lock = plan_runtime();
    write_file(directory_ / "caper_recipe", recipe_.encode());
    for (const std::string& name : variables_["VM_CLASSES_SLOW"]) {
      const fs::path file = directory_ / (name + ".cpp");
      write_file(file, "#include \"rtl/initial_state.hpp\"\n" + with_named_draws(read_file(file)));
    }
    plan_groups(
        "FAST", kFastOptimisation,
        fmt::format(kEntryPoint, fmt::arg("class", kClassName), fmt::arg("abi", CAPER_MODULE_ABI),
                    fmt::arg("clearing", input_clearing(directory_))));
    plan_groups("SLOW", "-O0", "");
    compile(verbosity);
    return link();
  }

 private:
  void plan(const fs::path& source, const Arguments& flags, const fs::path& final_object) {
    Arguments command = common_;
    for (const fs::path& directory :
         {kit_directory(), verilator_include_, verilator_include_ / "vltstd"}) {
      command.push_back("-I" + directory.string());
    }
    append(command, {"-include", "rtl/hooks.hpp"});
    append(command, flags);
    const fs::path object = directory_ / (source.stem().string() + ".o");
    append(command, {"-c", source.string(), "-o", object.string()});
    commands_.push_back(std::move(command));
    moves_.emplace_back(object, final_object.empty() ? object : final_object);
    objects_.push_back(moves_.back().second.string());
  }

  /// Verilator's runtime takes longer to compile than a small AFU, so it is kept. Returns a lock
  /// that makes a concurrent build wait for it instead of compiling it too.
  runtime::UniqueFd plan_runtime() {
    const fs::path kept =
        cache_directory("runtime") /
        content_hash(fmt::format("{}\n{}", recipe_.toolchain, fmt::join(common_, "\n")));
    fs::create_directories(kept);
    touch(kept);
    runtime::UniqueFd lock(::open(kept.c_str(), O_RDONLY | O_CLOEXEC));
    ::flock(lock.get(), LOCK_EX);

    std::vector<fs::path> sources;
    for (const char* list : {"VM_GLOBAL_FAST", "VM_GLOBAL_SLOW"}) {
      for (const std::string& name : variables_[list]) {
        sources.push_back(verilator_include_ / (name + ".cpp"));
      }
    }
    sources.push_back(kit_directory() / "rtl/hooks.cpp");
    sources.push_back(kit_directory() / "rtl/streams.cpp");
    for (const fs::path& source : sources) {
      const fs::path object = kept / (source.stem().string() + ".o");
      if (fs::exists(object)) {
        objects_.push_back(object.string());
      } else {
        plan(source, {"-O2"}, object);
      }
    }
    return commands_.empty() ? runtime::UniqueFd() : std::move(lock);
  }

  void plan_groups(const std::string& speed, const char* optimisation, std::string ending) {
    Arguments flags{optimisation, "-Xassembler", "-I" + directory_.string(),
                    "-I" + directory_.string()};
    for (const auto& [name, values] : variables_) {
      if (values == Arguments{"0"} || values == Arguments{"1"}) {
        flags.push_back(fmt::format("-D{}={}", name, values[0]));
      }
    }
    Arguments names = variables_["VM_CLASSES_" + speed];
    append(names, variables_["VM_SUPPORT_" + speed]);
    std::string text;
    std::uintmax_t bytes = 0;
    for (std::size_t i = 0; i < names.size(); ++i) {
      text += fmt::format("#include \"{}.cpp\"\n", names[i]);
      bytes += fs::file_size(directory_ / (names[i] + ".cpp"));
      if (bytes < kGroupBytes && i + 1 < names.size()) continue;
      const fs::path group = directory_ / fmt::format("group_{}.cpp", commands_.size());
      // The first group holds the model's class, whose declarations the adapter uses.
      write_file(group, std::exchange(text, {}) + std::exchange(ending, {}));
      plan(group, flags, {});
      bytes = 0;
    }
  }

  void compile(Verbosity verbosity) {
    const bool live = verbosity != Verbosity::Quiet && ::isatty(STDERR_FILENO) != 0;
    std::size_t done = 0;
    const auto show = [&] {
      if (live) fmt::print(stderr, "\r  {} of {} files compiled", done, commands_.size());
    };
    show();
    const Outcome outcome = run_commands(commands_, [&](std::size_t index) {
      fs::rename(moves_[index].first, moves_[index].second);
      ++done;
      show();
    });
    if (live) fmt::print(stderr, "\r\033[K");
    if (outcome.ok) return;
    show_excerpt(outcome.errors);
    refuse("{} could not compile the Verilated design", common_.front());
  }

  fs::path link() {
    Arguments command = link_command(directory_);
    command.emplace_back("-Wl,-z,defs");
    for (const char* function : {"fopen", "fopen64", "tmpfile", "tmpfile64", "fclose"}) {
      command.push_back(fmt::format("-Wl,--wrap={}", function));
    }
    append(command, objects_);
    if (variables_["VM_TRACE_FST"] == Arguments{"1"}) {
      command.emplace_back("-lz");
      if (fs::exists(verilator_include_ / "fstcpp")) command.emplace_back("-llz4");
    }
    append(command, values_of(recipe_.flags, "LDFLAGS"));
    const Outcome outcome = run_command(command);
    if (outcome.ok) return directory_ / kLinkedModule;
    show_excerpt(outcome.errors);
    refuse("the module could not be linked; DPI functions need `-- -LDFLAGS FILE.o`");
  }

  const Recipe& recipe_;
  const fs::path& directory_;
  const fs::path& verilator_include_;
  std::map<std::string, Arguments> variables_;
  Arguments common_ = compile_command();
  std::vector<Arguments> commands_;
  std::vector<std::pair<fs::path, fs::path>> moves_;  // Where each command's object belongs.
  Arguments objects_;
};

}  // namespace

Arguments compiler() {
  const char* chosen = std::getenv("CXX");
  const Arguments words = split_at_spaces(chosen != nullptr ? chosen : "");
  return words.empty() ? Arguments{"c++"} : words;
}

Arguments link_command(const fs::path& directory) {
  const fs::path exports = directory / "exports";
  write_file(exports, "{ global: caper_afu_module; local: *; };\n");
  Arguments command = compiler();
  append(command,
         {"-shared", "-pthread", "-Wl,--gc-sections", "-o", (directory / kLinkedModule).string(),
          "-Xlinker", "--version-script=" + exports.string()});
  return command;
}

std::string compiler_identity() {
  Arguments command = compiler();
  command.emplace_back("--version");
  std::string identity =
      fmt::format("{} {} {} {} {}", run_command(command).output, CAPER_VERSION, kEntryPoint,
                  fmt::join(compile_command(), " "), kFastOptimisation);
  if (!fs::is_directory(kit_directory())) {
    refuse("this installation of Caper lacks {}", kit_directory().string());
  }
  const std::set<fs::path> kit(fs::recursive_directory_iterator(kit_directory()), {});
  for (const fs::path& file : kit) {
    if (fs::is_regular_file(file)) identity += read_file(file);
  }
  return content_hash(identity);
}

fs::path compile_module(const Recipe& recipe, const fs::path& directory,
                        const fs::path& verilator_include, Verbosity verbosity) {
  return ModuleBuild(recipe, directory, verilator_include).run(verbosity);
}

}  // namespace caper::tool

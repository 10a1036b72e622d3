#include "tools/lib/build/verilator/compiler.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <sstream>

#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/glue.hpp"
#include "tools/lib/build/cache.hpp"
#include "tools/lib/build/diagnostics.hpp"
#include "tools/lib/build/toolchain.hpp"
#include "tools/lib/build/verilator/generated_code.hpp"
#include "tools/lib/build/verilator/ports.hpp"

namespace caper::tool::build {
namespace {

// Generated files are compiled in groups of about this size: larger ones inline better, and
// smaller ones use more cores.
constexpr std::uintmax_t kGroupBytes = 1 << 20;

// -O3 measured no faster.
constexpr const char* kFastOptimisation = "-O2";

constexpr const char* kEntryPoint = R"(
#include "{class}.h"
#include "{class}__Syms.h"
#include "afu/rtl/rtl_afu.hpp"
#include "afu/rtl/verilator/verilated_design.hpp"
{adapter}
asm(".pushsection .rodata\ncaper_manifest:\n.incbin \"caper_manifest\"\ncaper_manifest_end:\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char caper_manifest[], caper_manifest_end[];
const char* const caper::rtl::kSourceFolders[] = {{{folders}nullptr}};
static void caper_clear_inputs({class}& top) {{
{clearing}}}
extern "C" __attribute__((visibility("default"))) const caper::psl::Module* caper_afu_module() {{
  using Design = caper::rtl::VerilatedDesign<{class}, caper_clear_inputs>;
  static const caper::psl::Module module =
      caper::rtl::describe_module<Design, CaperAdapter<Design::Pins>>("{abi}", caper_manifest, caper_manifest_end);
  return &module;
}}
)";

Arguments compile_command(const BuildManifest& manifest, const fs::path& verilator_include) {
  Arguments command = compiler();
  append(command, {"-std=c++20", "-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden",
                   "-ffunction-sections", "-w", "-DVERILATOR=1", "-DVL_TIME_CONTEXT"});
  append(command, manifest.values_of("CFLAGS"));
  for (const fs::path& folder :
       {kit_directory(), verilator_include, verilator_include / "vltstd"}) {
    command.push_back("-I" + folder.string());
  }
  append(command, {"-include", kit_directory() / "afu/rtl/verilator/hooks.hpp"});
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

class DesignCompilation {
 public:
  DesignCompilation(const BuildManifest& manifest, const fs::path& verilator_include,
                    const BuildDirectory& directory)
      : manifest_(manifest),
        build_(directory),
        directory_(directory.path()),
        verilator_include_(verilator_include),
        variables_(read_variables(directory_ / fmt::format("{}_classes.mk", kClassName))) {}

  CompiledDesign run(const VerilatorOutput& translation, Verbosity verbosity) {
    plan_runtime();
    write_file(directory_ / "caper_manifest", manifest_.encode());
    std::string folders;
    for (const std::string& folder : translation.folders) folders += as_literal(folder) + ", ";
    const std::string adapter =
        translation.binding
            ? axi_adapter_code(*translation.binding)
            : psl_adapter_code(read_file(directory_ / fmt::format("{}.h", kClassName)));
    plan_groups(
        "FAST", kFastOptimisation,
        fmt::format(kEntryPoint, fmt::arg("class", kClassName), fmt::arg("abi", CAPER_MODULE_ABI),
                    fmt::arg("folders", folders), fmt::arg("adapter", adapter),
                    fmt::arg("clearing", input_clearing(directory_))));
    plan_groups("SLOW", "-O0", "");
    compile(verbosity);
    return compiled_;
  }

 private:
  struct Unit {
    fs::path object;
    std::size_t location;    ///< Among the module's objects.
    std::string shared_key;  ///< Empty if it is the design's own.
  };

  void plan(const fs::path& source, const Arguments& flags, std::string shared_key) {
    Arguments command = common_;
    append(command, flags);
    // So that the same design gives the same bytes.
    command.push_back("-ffile-prefix-map=" + directory_.string() + "=.");
    const fs::path object = directory_ / (source.stem().string() + ".o");
    append(command, {"-c", source.string(), "-o", object.string()});
    commands_.push_back(std::move(command));
    units_.push_back({object, compiled_.objects.size(), std::move(shared_key)});
    compiled_.objects.emplace_back();
  }

  /// Verilator's runtime takes longer to compile than a small AFU, so designs share it.
  void plan_runtime() {
    std::vector<fs::path> sources;
    for (const char* list : {"VM_GLOBAL_FAST", "VM_GLOBAL_SLOW"}) {
      for (const std::string& name : variables_[list]) {
        sources.push_back(verilator_include_ / (name + ".cpp"));
      }
    }
    for (const char* name : {"hooks", "input_files", "streams"}) {
      sources.push_back(kit_directory() / "afu/rtl/verilator" / (name + std::string(".cpp")));
    }
    if (variables_["VM_COVERAGE"] == Arguments{"1"})
      sources.push_back(kit_directory() / "afu/rtl/verilator/coverage.cpp");
    for (const fs::path& source : sources) {
      std::string key =
          content_hash(fmt::format("{}\n{}\n{}", manifest_.toolchain, source.filename().string(),
                                   fmt::join(manifest_.values_of("CFLAGS"), "\n")));
      if (const auto kept = look_up_key(key)) {
        compiled_.objects.push_back(kept->at(0));
      } else {
        plan(source, {"-O2"}, std::move(key));
      }
    }
  }

  void plan_groups(const std::string& speed, const char* optimisation, std::string termination) {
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
      const fs::path file = directory_ / (names[i] + ".cpp");
      const std::string code = adapt_generated_code(read_file(file));
      write_file(file, code);
      text += fmt::format("#include \"{}.cpp\"\n", names[i]);
      bytes += code.size();
      if (bytes < kGroupBytes && i + 1 < names.size()) continue;
      const fs::path group = directory_ / fmt::format("group_{}.cpp", commands_.size());
      // The first group holds the model's class, whose declarations the adapter uses.
      write_file(group,
                 kGeneratedCodePrelude + std::exchange(text, {}) + std::exchange(termination, {}));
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
    const ProcessResult outcome = run_processes(
        commands_,
        [&](std::size_t index) {
          const Unit& unit = units_[index];
          const fs::path& kept = compiled_.objects[unit.location] =
              store_artifact(read_file(unit.object), ".o");
          if (!unit.shared_key.empty()) compiled_.shared.emplace_back(unit.shared_key, kept);
          ++done;
          show();
        },
        build_.spawn_options());
    if (live) fmt::print(stderr, "\r\033[K");
    if (outcome.ok) return;
    show_excerpt(outcome.errors);
    refuse("{} could not compile the Verilated design", common_.front());
  }

  const BuildManifest& manifest_;
  const BuildDirectory& build_;
  const fs::path& directory_;
  const fs::path& verilator_include_;
  std::map<std::string, Arguments> variables_;
  Arguments common_ = compile_command(manifest_, verilator_include_);
  std::vector<Arguments> commands_;
  std::vector<Unit> units_;  // One for each command.
  CompiledDesign compiled_;
};

}  // namespace

std::string headers_identity(const BuildManifest& manifest, const Verilator& verilator,
                             const BuildDirectory& directory) {
  // As after `systemc_header.
  std::string includes;
  for (std::string_view rest = manifest.source; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (line.substr(std::min(line.find_first_not_of(" \t"), line.size())).starts_with("#include")) {
      includes += std::string(line) + '\n';
    }
  }
  if (includes.empty() && manifest.values_of("CFLAGS").empty() &&
      environment_identity({"CPATH", "CPLUS_INCLUDE_PATH"}).empty()) {
    return "";
  }
  const fs::path probe = directory.path() / "headers.cpp";
  write_file(probe,
             "#include \"verilated.cpp\"\n#include \"afu/rtl/verilator/verilated_design.hpp\"\n" +
                 includes);
  Arguments command = compile_command(manifest, verilator.include_directory());
  append(command, {"-E", "-P", "-dD", "-D__FILE__=\"\"", probe});
  return content_hash(directory.run(command).output);
}

CompiledDesign compile_design(const BuildManifest& manifest, const VerilatorOutput& translation,
                              const fs::path& verilator_include, const BuildDirectory& directory,
                              Verbosity verbosity) {
  return DesignCompilation(manifest, verilator_include, directory).run(translation, verbosity);
}

fs::path link_design(const BuildManifest& manifest, std::span<const fs::path> objects, bool waves,
                     const Verilator& verilator, const BuildDirectory& directory) {
  LinkRequest link{
      manifest.toolchain,
      {"-Wl,-z,defs"},
      manifest.values_of("LDFLAGS"),
      [](const ProcessResult& outcome) {
        if (outcome.ok) return;
        show_excerpt(outcome.errors);
        refuse("the module could not be linked; DPI functions need `-- -LDFLAGS FILE.o`");
      }};
  for (const char* function : {"fopen", "fopen64", "tmpfile", "tmpfile64", "fclose"}) {
    link.inputs.push_back(fmt::format("-Wl,--wrap={}", function));
  }
  link.inputs.insert(link.inputs.end(), objects.begin(), objects.end());
  if (!manifest.choices.empty()) link.inputs.push_back(axi_library());
  // Every such design has this port, and other designs are spared the archive.
  if (manifest.source.find("ha_rditag") != std::string::npos)
    link.inputs.push_back(capi2_library());
  if (waves) {
    append(link.inputs, {"-lz", "-Wl,--wrap=abort"});
    if (fs::exists(verilator.include_directory() / "fstcpp")) link.inputs.emplace_back("-llz4");
  }
  return link_module(link, directory);
}

}  // namespace caper::tool::build

#include "tools/lib/build/verilator/compiler.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/glue.hpp"
#include "tools/lib/build/cache.hpp"
#include "tools/lib/build/diagnostics.hpp"
#include "tools/lib/build/skipping/instrument.hpp"
#include "tools/lib/build/toolchain.hpp"
#include "tools/lib/build/verilator/generated_code.hpp"
#include "tools/lib/build/verilator/grouping.hpp"
#include "tools/lib/build/verilator/ports.hpp"
#include "tools/lib/build/verilator/unit_text.hpp"
#include "tools/lib/system/cores.hpp"

namespace caper::tool::build {
namespace {

// What every group starts with. GCC reads it precompiled, and another compiler as it is.
constexpr const char* kCommonHeader = "caper_common.hpp";
constexpr const char* kCommonHeaderText = R"(#include "afu/rtl/verilator/hooks.hpp"
#include <optional>
#include <span>
#include "psl_model/interface/module.hpp"
{}#if VM_TRACE_FST
#include <verilated_fst_c.h>
#endif
)";

// Apart from the rest, since every edit changes the manifest.
constexpr const char* kManifest = R"(
asm(".pushsection .rodata\n.globl caper_manifest, caper_manifest_end\n"
    ".hidden caper_manifest, caper_manifest_end\n"
    "caper_manifest:\n.incbin \"caper_manifest\"\ncaper_manifest_end:\n.popsection");
)";

constexpr const char* kEntryPoint = R"(
#include "{class}.h"
#include "{class}__Syms.h"
#include "afu/rtl/rtl_afu.hpp"
#include "afu/rtl/verilator/verilated_design.hpp"
{adapter}
extern "C" __attribute__((visibility("hidden"))) const char caper_manifest[], caper_manifest_end[];
const char* const caper::rtl::kSourceFolders[] = {{{folders}nullptr}};
static void caper_clear_inputs({class}& top) {{
{clearing}}}
extern "C" __attribute__((visibility("default"))) const caper::psl::Module* caper_afu_module() {{
  using Design = caper::rtl::VerilatedDesign<{class}, caper_clear_inputs, {threads}>;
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

/// As many as --threads asked for.
unsigned threads_of(const fs::path& directory) {
  constexpr std::string_view kBefore = "::threads() const { return ";
  const std::string code = read_file(directory / fmt::format("{}.cpp", kClassName));
  return static_cast<unsigned>(std::stoul(code.substr(code.find(kBefore) + kBefore.size())));
}

std::string entry_point(const VerilatorOutput& translation, const fs::path& directory) {
  std::string folders;
  for (const std::string& folder : translation.folders) folders += as_literal(folder) + ", ";
  const std::string adapter =
      translation.binding
          ? axi_adapter_code(*translation.binding)
          : psl_adapter_code(read_file(directory / fmt::format("{}.h", kClassName)));
  return fmt::format(kEntryPoint, fmt::arg("class", kClassName), fmt::arg("abi", CAPER_MODULE_ABI),
                     fmt::arg("folders", folders), fmt::arg("adapter", adapter),
                     fmt::arg("clearing", input_clearing(directory)),
                     fmt::arg("threads", threads_of(directory)));
}

/// Whether it defines the model's class, or one of the functions that each evaluation starts with.
bool is_scheduler(const std::string& name, std::string_view code) {
  const std::string start = fmt::format("{}___024root___eval", kClassName);
  const auto is_start = [&](const std::string& function) { return function.starts_with(start); };
  return name == kClassName || std::ranges::any_of(defined_functions(code), is_start);
}

/// The text of all the headers that were generated for the design.
std::string design_headers(const fs::path& directory) {
  std::string text;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(directory), {})) {
    if (file.extension() == ".h" || file.extension() == ".hpp")
      text += file.filename().string() + '\0' + read_file(file) + '\0';
  }
  return text;
}

class DesignCompilation {
 public:
  DesignCompilation(const BuildManifest& manifest, const fs::path& verilator_include,
                    const BuildDirectory& directory, Verbosity verbosity)
      : manifest_(manifest),
        build_(directory),
        directory_(directory.path()),
        verilator_include_(verilator_include),
        verbosity_(verbosity),
        variables_(read_variables(directory_ / fmt::format("{}_classes.mk", kClassName))) {}

  CompiledDesign run(const VerilatorOutput& translation, Processors processors) {
    // The proof that cycles can be skipped follows one thread.
    if (threads_of(directory_) == 1) {
      append(variables_["VM_SUPPORT_SLOW"],
             instrument_for_skipping(directory_, variables_["VM_CLASSES_FAST"], translation.binding,
                                     manifest_.source.find("`systemc_") != std::string::npos));
    }
    std::vector<GeneratedFile> files = adapt_files();
    std::size_t fast_bytes = 0;
    for (const GeneratedFile& file : files)
      fast_bytes += file.role == GeneratedFile::Role::Slow ? 0 : file.code.size();
    optimisation_ = choose_optimisation(fast_bytes, processors, common_);

    // First what designs share, which takes longer to compile than a small AFU.
    plan_runtime();
    plan_common_header();
    compile();
    fs::create_symlink(compiled_.objects.back(), directory_ / fmt::format("{}.gch", kCommonHeader));
    compiled_.objects.pop_back();

    const std::string headers = design_headers(directory_);
    const std::string headers_hash = content_hash(headers);
    std::string termination = entry_point(translation, directory_);
    const GroupingTerms terms{headers.size(), translation.binding.has_value(), usable_cores()};
    for (const FileGroup& group : group_files(std::move(files), terms))
      plan_group(group, std::exchange(termination, {}), headers_hash);
    plan_manifest();
    compile();
    return compiled_;
  }

 private:
  struct Unit {
    Arguments command;
    fs::path product;
    std::size_t location;  ///< Among the module's objects.
    std::string key;
  };

  /// `inputs` identifies all that the source reads, but for the headers of the tools and the kit.
  void plan(const fs::path& source, const Arguments& flags, std::string_view inputs) {
    std::string key = content_hash(fmt::format(
        "{}\n{}\n{}\n{}\n{}", manifest_.toolchain, source.filename().string(),
        fmt::join(manifest_.values_of("CFLAGS"), "\n"), fmt::join(flags, "\n"), inputs));
    if (const auto kept = look_up_key(key)) return compiled_.objects.push_back(kept->at(0));
    Arguments command = common_;
    append(command, flags);
    append(command, {"-Xassembler", "-I" + directory_.string(), "-I" + directory_.string()});
    // So that the same design gives the same bytes.
    command.push_back("-ffile-prefix-map=" + directory_.string() + "=.");
    const bool is_header = source.extension() == ".hpp";
    if (is_header) append(command, {"-x", "c++-header"});
    const fs::path product = directory_ / (source.stem().string() + (is_header ? ".gch" : ".o"));
    append(command, {"-c", source.string(), "-o", product.string()});
    units_.push_back({std::move(command), product, compiled_.objects.size(), std::move(key)});
    compiled_.objects.emplace_back();
  }

  void plan_runtime() {
    std::vector<fs::path> sources;
    for (const char* list : {"VM_GLOBAL_FAST", "VM_GLOBAL_SLOW"}) {
      for (const std::string& name : variables_[list]) {
        sources.push_back(verilator_include_ / (name + ".cpp"));
      }
    }
    for (const char* name : {"input_files", "hooks", "streams"}) {
      sources.push_back(kit_directory() / "afu/rtl/verilator" / (name + std::string(".cpp")));
    }
    if (variables_["VM_COVERAGE"] == Arguments{"1"})
      sources.push_back(kit_directory() / "afu/rtl/verilator/coverage.cpp");
    for (const fs::path& source : sources)
      plan(source, {"-O2", "-include", "afu/rtl/verilator/hooks.hpp"}, "");
  }

  /// Those for the design's own code.
  [[nodiscard]] Arguments design_flags() const {
    Arguments flags = optimisation_.flags;
    for (const auto& [name, values] : variables_) {
      // That one only steers Verilator's makefile, and changes with the design's size.
      if (name != "VM_PARALLEL_BUILDS" && (values == Arguments{"0"} || values == Arguments{"1"}))
        flags.push_back(fmt::format("-D{}={}", name, values[0]));
    }
    return flags;
  }

  void plan_common_header() {
    write_file(directory_ / kCommonHeader, fmt::format(kCommonHeaderText, kGeneratedCodePrelude));
    // It remembers where the headers that it has read lie.
    plan(directory_ / kCommonHeader, design_flags(), fmt::format("{}", fmt::join(common_, "\n")));
  }

  std::vector<GeneratedFile> adapt_files() {
    using enum GeneratedFile::Role;
    std::vector<GeneratedFile> files;
    for (const std::string list :
         {"CLASSES_FAST", "SUPPORT_FAST", "CLASSES_SLOW", "SUPPORT_SLOW"}) {
      for (const std::string& name : variables_["VM_" + list]) {
        std::string code = adapt_generated_code(read_file(directory_ / (name + ".cpp")));
        const GeneratedFile::Role role = is_scheduler(name, code) ? Scheduler : Fast;
        files.push_back({list.ends_with("SLOW") ? Slow : role, std::move(code)});
      }
    }
    return files;
  }

  void plan_group(const FileGroup& group, const std::string& termination,
                  const std::string& headers_hash) {
    std::string text =
        fmt::format("#include \"{}\"\n#include \"{}__Syms.h\"\n", kCommonHeader, kClassName);
    std::string slow;
    for (const GeneratedFile& file : group)
      (file.role == GeneratedFile::Role::Slow ? slow : text) += file.code;
    text += termination + as_unoptimised(slow, defined_functions(text));
    const fs::path source = directory_ / fmt::format("group_{}.cpp", compiled_.objects.size());
    write_file(source, text);
    plan(source, design_flags(), headers_hash + content_hash(text));
  }

  void plan_manifest() {
    const std::string encoded = manifest_.encode();
    write_file(directory_ / "caper_manifest", encoded);
    write_file(directory_ / "manifest.cpp", kManifest + optimisation_.requirement);
    plan(directory_ / "manifest.cpp", {}, encoded + optimisation_.requirement);
  }

  /// Compiles what has been planned since the last call.
  void compile() {
    const std::vector<Unit> units = std::exchange(units_, {});
    std::vector<Arguments> commands;
    commands.reserve(units.size());
    for (const Unit& unit : units) commands.push_back(unit.command);
    const bool live = verbosity_ != Verbosity::Quiet && ::isatty(STDERR_FILENO) != 0;
    std::size_t done = 0;
    const auto show = [&] {
      if (live) fmt::print(stderr, "\r  {} of {} files compiled", done, units.size());
    };
    show();
    const ProcessResult outcome = run_processes(
        commands,
        [&](std::size_t index) {
          const Unit& unit = units[index];
          const fs::path& kept = compiled_.objects[unit.location] =
              store_artifact(read_file(unit.product), unit.product.extension().string());
          compiled_.keys.emplace_back(unit.key, kept);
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
  Verbosity verbosity_;
  std::map<std::string, Arguments> variables_;
  Arguments common_ = compile_command(manifest_, verilator_include_);
  Optimisation optimisation_;
  std::vector<Unit> units_;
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
  append(command, {"-include", kit_directory() / "afu/rtl/verilator/hooks.hpp"});
  append(command, {"-E", "-P", "-dD", "-D__FILE__=\"\"", probe});
  return content_hash(directory.run(command).output);
}

CompiledDesign compile_design(const BuildManifest& manifest, const VerilatorOutput& translation,
                              const fs::path& verilator_include, const BuildDirectory& directory,
                              Processors processors, Verbosity verbosity) {
  return DesignCompilation(manifest, verilator_include, directory, verbosity)
      .run(translation, processors);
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
  link.inputs.push_back(skipping_library());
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

#include "build/builder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>

#include "build/cache.hpp"
#include "build/compiler.hpp"
#include "build/diagnostics.hpp"
#include "build/ports.hpp"
#include "build/toolchain.hpp"
#include "build/verilator.hpp"
#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "host/runtime/module_loader.hpp"

namespace caper::tool {
namespace {

void progress(Verbosity verbosity, const std::string& message) {
  if (verbosity != Verbosity::Quiet) say(message);
}

std::string_view recipe_of(const psl::Module& module) {
  return {module.recipe, module.recipe_bytes};
}

Recipe write_recipe(const Design& design, const Verilator& verilator) {
  if (design.files.empty()) refuse("no RTL or C++ files were given");
  const Sources sources =
      gather_sources(design, {hdl_directory() / "psl", hdl_directory() / "cells"});
  Recipe recipe{.verilator = verilator.program(),
                .toolchain = {},
                .top = {},
                .flags = design.verilator_flags,
                .source = verilator.preprocess(design, sources)};
  recipe.top = find_top(recipe.source, design.top);
  // Only then, so that other designs are built once wherever they lie.
  if (recipe.source.find("$readmem") != std::string::npos ||
      recipe.source.find("$fopen") != std::string::npos) {
    recipe.folders = {fs::current_path()};
    for (const fs::path& folder : sources.folders)
      recipe.folders.push_back(fs::weakly_canonical(fs::absolute(folder)));
  }
  return recipe;
}

class RtlBuild {
 public:
  RtlBuild(Recipe recipe, const Verilator& verilator, bool waves, Verbosity verbosity)
      : recipe_(std::move(recipe)), verilator_(verilator), waves_(waves), verbosity_(verbosity) {
    recipe_.toolchain = toolchain();
  }

  /// Returns the module's place in the cache.
  fs::path run() {
    const std::string key = content_hash(recipe_.encode() + (waves_ ? "waves" : ""));
    // The warnings, and then the objects.
    std::vector<fs::path> products = recall(key).value_or(std::vector<fs::path>());
    if (products.empty()) {
      products = make(key);
    } else {
      report_warnings(read_file(products[0]), verbosity_);
    }
    return link_design(recipe_, std::span(products).subspan(1), waves_, verilator_, directory_);
  }

 private:
  /// Whatever goes into the objects but the rest of the recipe doesn't hold.
  [[nodiscard]] std::string toolchain() const {
    Arguments flags = recipe_.flags;
    for (const std::string& linked : recipe_.values_of("LDFLAGS")) std::erase(flags, linked);
    return verilator_.version() + " " +
           content_hash(verilator_.identity() + compiler_identity(compiler(), directory_) +
                        named_files_identity(flags) +
                        headers_identity(recipe_, verilator_, directory_));
  }

  std::vector<fs::path> make(const std::string& key) {
    prune_cache();
    progress(verbosity_, fmt::format("translating module {} with Verilator {}{}", recipe_.top,
                                     verilator_.version(), waves_ ? ", for waveforms" : ""));
    Translation translation = verilator_.verilate(recipe_, waves_, directory_);
    const fs::path header = directory_.path() / fmt::format("{}.h", kClassName);
    for (const std::string& input : check_ports(read_file(header), recipe_.top)) {
      translation.log +=
          fmt::format("%Warning-PORT: input {} is not one of the PSL's, and stays 0\n", input);
    }
    report_warnings(translation.log, verbosity_);

    progress(verbosity_, "compiling");
    // A concurrent build waits for the objects that designs share, instead of compiling them too.
    const std::string runtime_key = content_hash(recipe_.toolchain);
    const UniqueFd lock(::open(cache_directory("modules").c_str(), O_RDONLY | O_CLOEXEC));
    if (!recall(runtime_key)) ::flock(lock.get(), LOCK_EX);
    if (recall(runtime_key)) ::flock(lock.get(), LOCK_UN);
    const CompiledDesign compiled = compile_design(
        recipe_, translation, verilator_.include_directory(), directory_, verbosity_);
    std::vector<fs::path> products{keep(translation.log, ".log")};
    products.insert(products.end(), compiled.objects.begin(), compiled.objects.end());

    // Unless a tool or a header has changed meanwhile, which the key would not tell.
    if (toolchain() == recipe_.toolchain) {
      for (const auto& [its_key, object] : compiled.shared) remember(its_key, {object});
      remember(runtime_key, {});
      if (!translation.read_other_files) remember(key, products);
    }
    return products;
  }

  BuildDirectory directory_;
  Recipe recipe_;
  const Verilator& verilator_;
  bool waves_;
  Verbosity verbosity_;
};

fs::path build_rtl(const Design& design, const std::string& chosen_verilator, bool waves,
                   Verbosity verbosity) {
  const Verilator verilator = Verilator::find(chosen_verilator);
  return RtlBuild(write_recipe(design, verilator), verilator, waves, verbosity).run();
}

/// As in `caper build -o rtl/*.v`, where the output's name was forgotten.
void require_module_or_nothing(const BuildOptions& options) {
  std::vector<fs::path> inputs = options.design.files;
  inputs.insert(inputs.end(), options.design.lists.begin(), options.design.lists.end());
  inputs.insert(inputs.end(), options.cpp.files.begin(), options.cpp.files.end());
  std::error_code ignored;
  // Both the name, and where it leads.
  for (const fs::path& file : {options.output, fs::weakly_canonical(options.output, ignored)}) {
    const auto is_same = [&](const fs::path& input) {
      return fs::equivalent(file, input, ignored);
    };
    // By looking, since loading an unknown file would run its code.
    const auto is_module = [&] {
      return runtime::is_elf(file) && file.extension() != ".o" &&
             read_file(file).find(psl::kModuleEntry) != std::string::npos;
    };
    if (is_rtl_file(file) || is_cpp_file(file) || is_c_or_header(file) ||
        std::ranges::any_of(inputs, is_same) ||
        (file.extension() != ".afu" && fs::is_regular_file(file) && !fs::is_empty(file) &&
         !is_module())) {
      refuse("-o {} would overwrite or pass for a file that is not an AFU module",
             options.output.string());
    }
  }
}

}  // namespace

void build(const BuildOptions& options) {
  const fs::path& output = options.output;
  require_writable(output);
  require_module_or_nothing(options);
  const auto start = std::chrono::steady_clock::now();
  const std::string module =
      read_file(options.cpp.files.empty()
                    ? build_rtl(options.design, options.verilator, false, options.verbosity)
                    : build_cpp_module(options.cpp, options.verbosity));
  if (fs::is_regular_file(output) && read_file(output) == module) {
    return progress(options.verbosity, output.string() + " is up to date");
  }
  replace_file(output, module);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  progress(options.verbosity, fmt::format("built {} in {:.1f} s", output.string(), took.count()));
}

fs::path module_for(const std::string& spec, bool waves, Verbosity verbosity) {
  const fs::path file = runtime::find_afu(spec, builtin_directory());
  if (is_cpp_file(file)) return build_cpp_module({.files = {file}}, verbosity);
  if (is_rtl_file(file) || is_file_list(file)) {
    Design design;
    (is_rtl_file(file) ? add_file : add_file_list)(design, file);
    return build_rtl(design, "", waves, verbosity);
  }
  return with_waves_if_wanted(file, waves, verbosity);
}

fs::path with_waves_if_wanted(const fs::path& file, bool waves, Verbosity verbosity) {
  const psl::Module& module = runtime::load_module(file);
  return waves && !module.records_waves && module.class_name == nullptr
             ? module_from_recipe(recipe_of(module), true, verbosity)
             : fs::absolute(file);
}

fs::path module_from_recipe(std::string_view encoded, bool waves, Verbosity verbosity) {
  Recipe recipe = Recipe::decode(encoded);
  // The Verilator that built it, where this machine has it, since another may reject the design.
  const bool is_here = recipe.verilator.starts_with('/') && find_program(recipe.verilator);
  const Verilator verilator = Verilator::find(is_here ? recipe.verilator : "");
  recipe.verilator = verilator.program();
  return RtlBuild(std::move(recipe), verilator, waves, verbosity).run();
}

std::string top_of(const psl::Module& module) { return Recipe::decode(recipe_of(module)).top; }

}  // namespace caper::tool

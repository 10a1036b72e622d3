#include "build/builder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstring>

#include "build/cache.hpp"
#include "build/compiler.hpp"
#include "build/diagnostics.hpp"
#include "build/ports.hpp"
#include "build/verilator.hpp"
#include "runtime/error.hpp"
#include "runtime/module_loader.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

void progress(Verbosity verbosity, const std::string& message) {
  if (verbosity != Verbosity::Quiet) runtime::say(message);
}

std::string_view recipe_of(const psl::Module& module) {
  return {module.recipe, module.recipe_bytes};
}

/// Whatever goes into a module but the recipe doesn't hold.
std::string toolchain_of(const Verilator& verilator, const Arguments& flags) {
  std::string toolchain =
      fmt::format("{} {} {}", verilator.version(), fmt::join(verilator.standard_flags(), " "),
                  compiler_identity());
  for (const std::string& flag : flags) {
    std::error_code ignored;
    if (fs::is_regular_file(flag, ignored)) toolchain += " " + content_hash(read_file(flag));
  }
  return toolchain;
}

Recipe write_recipe(const Design& design, const Verilator& verilator) {
  if (design.files.empty()) refuse("no RTL or C++ files were given");
  const Sources sources =
      gather_sources(design, {hdl_directory() / "psl", hdl_directory() / "cells"});
  Recipe recipe{.verilator = verilator.program(),
                .toolchain = toolchain_of(verilator, design.verilator_flags),
                .top = {},
                .flags = design.verilator_flags,
                .source = verilator.preprocess(design, sources)};
  recipe.top = find_top(recipe.source, design.top);
  return recipe;
}

/// Returns the module's place in the cache.
fs::path cook(const Recipe& recipe, const Verilator& verilator, bool waves, Verbosity verbosity) {
  fs::path kept = cache_directory("modules") /
                  (content_hash(recipe.encode()) + (waves ? "-waves.afu" : ".afu"));
  const fs::path warnings = fs::path(kept).replace_extension(".log");
  if (fs::exists(kept) && fs::exists(warnings)) {
    touch(kept);
    touch(warnings);
    report_warnings(read_file(warnings), recipe, verbosity);
    return kept;
  }
  prune_cache();
  const ScratchDirectory scratch;
  progress(verbosity, fmt::format("translating module {} with Verilator {}{}", recipe.top,
                                  verilator.version(), waves ? ", for waveforms" : ""));
  std::string log = verilator.verilate(recipe, waves, scratch.path());
  const fs::path header = scratch.path() / fmt::format("{}.h", kClassName);
  for (const std::string& input : check_ports(read_file(header), recipe.top)) {
    log += fmt::format("%Warning-PORT: input {} is not one of the PSL's, and stays 0\n", input);
  }
  report_warnings(log, recipe, verbosity);

  progress(verbosity, "compiling");
  const fs::path module =
      compile_module(recipe, scratch.path(), verilator.include_directory(), verbosity);
  replace_file(warnings, log);
  fs::rename(module, kept);
  return kept;
}

// By looking, since loading an unknown file would run its code.
bool contains(const fs::path& file, std::string_view bytes) {
  if (!fs::is_regular_file(file)) return false;
  const std::string contents = read_file(file);
  return ::memmem(contents.data(), contents.size(), bytes.data(), bytes.size()) != nullptr;
}

bool is_built_from(const fs::path& file, const Recipe& recipe) {
  const std::string encoded = recipe.encode();
  try {
    return contains(file, encoded) && recipe_of(runtime::load_module(file)) == encoded;
  } catch (const runtime::Error&) {
    return false;
  }
}

/// Returns the output itself if that is up to date.
fs::path build_rtl(const BuildOptions& options) {
  const Verilator verilator(options.verilator);
  const Recipe recipe = write_recipe(options.design, verilator);
  if (options.verbosity != Verbosity::Verbose && is_built_from(options.output, recipe))
    return options.output;
  return cook(recipe, verilator, false, options.verbosity);
}

}  // namespace

void build(const BuildOptions& options) {
  const fs::path& output = options.output;
  require_writable(output);
  // As in `caper build -o rtl/*.v`, where the output's name was forgotten.
  if (is_rtl_file(output) || is_cpp_file(output) ||
      (output.extension() != ".afu" && fs::is_regular_file(output) && !fs::is_empty(output) &&
       !contains(output, psl::kModuleEntry))) {
    refuse("-o {} would overwrite or pass for a file that is not an AFU module", output.string());
  }
  const auto start = std::chrono::steady_clock::now();
  const fs::path module = options.cpp.files.empty()
                              ? build_rtl(options)
                              : build_cpp_module(options.cpp, options.verbosity);
  if (module == output || (fs::is_regular_file(output) && read_file(output) == read_file(module))) {
    return progress(options.verbosity, output.string() + " is up to date");
  }
  replace_file(output, read_file(module));
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  progress(options.verbosity, fmt::format("built {} in {:.1f} s", output.string(), took.count()));
}

fs::path module_for(const std::string& spec, bool waves, Verbosity verbosity) {
  const fs::path file = runtime::find_afu(spec, builtin_directory());
  if (is_cpp_file(file)) return build_cpp_module({.files = {file}}, verbosity);
  if (is_rtl_file(file) || is_file_list(file)) {
    Design design;
    (is_rtl_file(file) ? add_file : add_file_list)(design, file);
    const Verilator verilator("verilator");
    return cook(write_recipe(design, verilator), verilator, waves, verbosity);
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
  if (::access(recipe.verilator.c_str(), X_OK) != 0) recipe.verilator = "verilator";
  const Verilator verilator(recipe.verilator);
  recipe.toolchain = toolchain_of(verilator, recipe.flags);
  return cook(recipe, verilator, waves, verbosity);
}

std::string top_of(const psl::Module& module) { return Recipe::decode(recipe_of(module)).top; }

}  // namespace caper::tool

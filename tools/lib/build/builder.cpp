#include "tools/lib/build/builder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <future>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "host/runtime/module_loader.hpp"
#include "tools/lib/build/axi/binder.hpp"
#include "tools/lib/build/axi/choices_file.hpp"
#include "tools/lib/build/cache.hpp"
#include "tools/lib/build/diagnostics.hpp"
#include "tools/lib/build/toolchain.hpp"
#include "tools/lib/build/verilator/compiler.hpp"
#include "tools/lib/build/verilator/ports.hpp"
#include "tools/lib/build/verilator/verilator.hpp"
#include "tools/lib/build/verilog/top_module.hpp"
#include "tools/lib/build/verilog/type_parameters.hpp"
#include "tools/lib/build/vhdl/vhdl_module.hpp"

namespace caper::tool::build {
namespace {

void progress(Verbosity verbosity, const std::string& message) {
  if (verbosity != Verbosity::Quiet) say(message);
}

std::string_view manifest_of(const psl::Module& module) {
  return {module.manifest, module.manifest_bytes};
}

/// For BuildManifest::choices.
std::string choices_for(const TopModule& top, const RtlDesign& design,
                        std::vector<fs::path> files) {
  if (!top.has_psl_ports) {
    std::erase_if(files,
                  [&](const fs::path& file) { return top.unused.contains(file.stem().string()); });
    return encode_choices(complete_choices(design, files));
  }
  if (encode_choices(complete_choices(design, {})) != encode_choices({}))
    refuse("module {} has the PSL's ports, so choices for AXI ports don't apply to it", top.name);
  return "";
}

BuildManifest make_manifest(const RtlDesign& design, const Verilator& verilator) {
  if (design.files.empty()) refuse("no RTL or C++ files were given");
  const Sources sources = resolve_sources(
      design, {hdl_directory() / "psl", hdl_directory() / "cells", hdl_directory() / "vendor"});
  BuildManifest manifest{.verilator = verilator.program(),
                         .toolchain = {},
                         .top = {},
                         .flags = design.verilator_flags,
                         .source = verilator.preprocess(design, sources)};
  const TopModule top = find_top(manifest.source, design.top);
  manifest.top = top.name;
  manifest.choices = choices_for(top, design, sources.files);
  Arguments parameters = design.parameters;
  set_type_parameters(manifest.source, top.name, parameters);
  for (const std::string& parameter : parameters)
    manifest.flags.push_back(parameter_flag(parameter));
  // Only then, so that other designs are built once wherever they lie.
  if (manifest.source.find("$readmem") != std::string::npos ||
      manifest.source.find("$fopen") != std::string::npos) {
    manifest.folders = {fs::current_path()};
    for (const fs::path& folder : sources.folders)
      manifest.folders.push_back(fs::weakly_canonical(fs::absolute(folder)));
  }
  return manifest;
}

class RtlBuild {
 public:
  RtlBuild(BuildManifest manifest, const Verilator& verilator, bool waves, Processors processors,
           Verbosity verbosity)
      : manifest_(std::move(manifest)),
        verilator_(verilator),
        waves_(waves),
        processors_(processors),
        verbosity_(verbosity) {
    manifest_.toolchain = toolchain();
  }

  /// Returns the module's place in the cache.
  fs::path run() {
    const std::string key = content_hash(manifest_.encode() + (waves_ ? "waves" : "") +
                                         (processors_ == Processors::Any ? "" : "avx2"));
    // The warnings, the description of its ports, and then the objects.
    std::vector<fs::path> artifacts = look_up_key(key).value_or(std::vector<fs::path>());
    if (artifacts.empty()) {
      artifacts = make(key);
    } else {
      report_warnings(read_file(artifacts[0]), verbosity_);
      print_binding(read_file(artifacts[1]), verbosity_);
    }
    return link_design(manifest_, std::span(artifacts).subspan(2), waves_, verilator_, directory_);
  }

 private:
  /// Whatever goes into the objects but the rest of the manifest doesn't hold.
  [[nodiscard]] std::string toolchain() const {
    Arguments flags = manifest_.flags;
    for (const std::string& linked : manifest_.values_of("LDFLAGS")) std::erase(flags, linked);
    return verilator_.version() + " " +
           content_hash(verilator_.identity() + compiler_identity(compiler(), directory_) +
                        named_files_identity(flags) +
                        headers_identity(manifest_, verilator_, directory_));
  }

  std::vector<fs::path> make(const std::string& key) {
    prune_cache();
    progress(verbosity_, fmt::format("translating module {} with Verilator {}{}", manifest_.top,
                                     verilator_.version(), waves_ ? ", for waveforms" : ""));
    auto finding = std::async(std::launch::async, [&] { return verilator_.include_directory(); });
    VerilatorOutput translation = verilator_.verilate(manifest_, waves_, directory_);
    const fs::path header = directory_.path() / fmt::format("{}.h", kClassName);
    for (const std::string& input :
         translation.binding ? Arguments() : check_ports(read_file(header), manifest_.top)) {
      translation.log +=
          fmt::format("%Warning-PORT: input {} is not one of the PSL's, and stays 0\n", input);
    }
    report_warnings(translation.log, verbosity_);
    const std::string ports = translation.binding ? describe_binding(*translation.binding) : "";
    print_binding(ports, verbosity_);

    progress(verbosity_, "compiling");
    // A concurrent build waits for the objects that designs share, instead of compiling them too.
    const std::string runtime_key = content_hash(manifest_.toolchain);
    const UniqueFd lock(::open(cache_directory("modules").c_str(), O_RDONLY | O_CLOEXEC));
    if (!look_up_key(runtime_key)) ::flock(lock.get(), LOCK_EX);
    if (look_up_key(runtime_key)) ::flock(lock.get(), LOCK_UN);
    const CompiledDesign compiled =
        compile_design(manifest_, translation, finding.get(), directory_, processors_, verbosity_);
    std::vector<fs::path> artifacts{store_artifact(translation.log, ".log"),
                                    store_artifact(ports, ".log")};
    artifacts.insert(artifacts.end(), compiled.objects.begin(), compiled.objects.end());

    // Unless a tool or a header has changed meanwhile, which the key would not tell.
    if (toolchain() == manifest_.toolchain) {
      for (const auto& [its_key, object] : compiled.keys) store_key(its_key, {object});
      store_key(runtime_key, {});
      if (!translation.read_other_files) store_key(key, artifacts);
    }
    return artifacts;
  }

  BuildDirectory directory_;
  BuildManifest manifest_;
  const Verilator& verilator_;
  bool waves_;
  Processors processors_;
  Verbosity verbosity_;
};

fs::path build_rtl(const RtlDesign& design, const std::string& chosen_verilator, bool waves,
                   Verbosity verbosity) {
  if (std::ranges::any_of(design.files, is_vhdl_file))
    return build_vhdl(vhdl_manifest(design), verbosity);
  const Verilator verilator = Verilator::find(chosen_verilator);
  const Processors processors = design.is_portable ? Processors::Any : processors_like_this();
  return RtlBuild(make_manifest(design, verilator), verilator, waves, processors, verbosity).run();
}

/// As in `caper build -o rtl/*.v`, where the output's name was forgotten.
void require_module_or_nothing(const BuildOptions& options) {
  std::vector<fs::path> inputs = options.design.files;
  inputs.insert(inputs.end(), options.design.lists.begin(), options.design.lists.end());
  inputs.insert(inputs.end(), options.cpp.files.begin(), options.cpp.files.end());
  inputs.insert(inputs.end(), {options.design.choices_file, options.design.kernel_file});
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

void build_module(const BuildOptions& options) {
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

fs::path resolve_module(const std::string& spec, bool waves, Verbosity verbosity) {
  const fs::path file = runtime::find_afu(spec, builtin_directory());
  if (is_cpp_file(file)) return build_cpp_module({.files = {file}}, verbosity);
  if (is_rtl_file(file) || is_file_list(file)) {
    RtlDesign design;
    (is_rtl_file(file) ? add_file : add_file_list)(design, file);
    return build_rtl(design, "", waves, verbosity);
  }
  return with_waves_if_wanted(file, waves, verbosity);
}

fs::path with_waves_if_wanted(const fs::path& file, bool waves, Verbosity verbosity) {
  const psl::Module& module = runtime::load_module(file);
  return waves && !module.records_waves && module.class_name == nullptr
             ? module_from_manifest(manifest_of(module), true, verbosity)
             : fs::absolute(file);
}

fs::path module_from_manifest(std::string_view encoded, bool waves, Verbosity verbosity) {
  BuildManifest manifest = BuildManifest::decode(encoded);
  if (manifest.verilator == kGhdl) return build_vhdl(std::move(manifest), verbosity);
  // The Verilator that built it, where this machine has it, since another may reject the design.
  const bool is_here = manifest.verilator.starts_with('/') && find_program(manifest.verilator);
  const Verilator verilator = Verilator::find(is_here ? manifest.verilator : "");
  manifest.verilator = verilator.program();
  return RtlBuild(std::move(manifest), verilator, waves, processors_like_this(), verbosity).run();
}

std::string top_of(const psl::Module& module) {
  return BuildManifest::decode(manifest_of(module)).top;
}

}  // namespace caper::tool::build

#include "tools/lib/build/vhdl/vhdl_module.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/binder.hpp"
#include "tools/lib/build/axi/choices_file.hpp"
#include "tools/lib/build/axi/glue.hpp"
#include "tools/lib/build/axi/signal_names.hpp"
#include "tools/lib/build/diagnostics.hpp"
#include "tools/lib/build/toolchain.hpp"
#include "tools/lib/build/verilator/ports.hpp"
#include "tools/lib/build/vhdl/bench.hpp"
#include "tools/lib/build/vhdl/entry_point.hpp"

namespace caper::tool::build {
namespace vhdl {
namespace {

// A manifest's source is each file's library, name and text, each after its length and a colon.
std::string encode_file(const SourceFile& file) {
  std::string bytes;
  for (const std::string* field : {&file.library, &file.name, &file.text})
    bytes += fmt::format("{}:{}", field->size(), *field);
  return bytes;
}

std::vector<SourceFile> decode_files(std::string_view bytes) {
  const auto take = [&bytes] {
    std::size_t size = 0;
    const char* colon = std::from_chars(bytes.begin(), bytes.end(), size).ptr;
    bytes = {colon, bytes.end()};
    if (!bytes.starts_with(':') || size >= bytes.size()) refuse("the copy of the VHDL is damaged");
    std::string field(bytes.substr(1, size));
    bytes.remove_prefix(size + 1);
    return field;
  };
  std::vector<SourceFile> files;
  while (!bytes.empty()) files.push_back({take(), take(), take()});
  return files;
}

bool has_psl_ports(const Unit& entity) {
  constexpr long kFewest = 8;
  Names names;
  for (const Declaration& port : entity.ports) names.insert(port.name);
  return count_psl_ports(names) >= kFewest;
}

/// Whether its ports have the right names, or are of types that may be records.
bool may_be_top(const Hierarchy& design) {
  Arguments names;
  for (const Declaration& port : design.top.ports) names.push_back(port.name);
  return has_psl_ports(design.top) || names_an_interface(names) ||
         std::ranges::any_of(design.top.ports, [](const Declaration& port) {
           return !port.subtype.starts_with("std_") && !port.subtype.starts_with("unsigned") &&
                  !port.subtype.starts_with("signed");
         });
}

Hierarchy find_hierarchy(const Project& project, const std::string& wanted) {
  if (!wanted.empty()) return project.hierarchy_of(lower_case(wanted));
  Arguments tops = project.outermost_entities();
  if (tops.empty()) refuse("the files hold no entity with ports");
  Arguments likely = tops;
  if (tops.size() > 1) {
    std::erase_if(likely,
                  [&](const std::string& top) { return !may_be_top(project.hierarchy_of(top)); });
  }
  if (likely.size() != 1) {
    refuse("more than one entity could be the AFU ({}); choose with `caper build --top`",
           fmt::join(likely.empty() ? tops : likely, ", "));
  }
  return project.hierarchy_of(likely[0]);
}

/// VHDL ignores letter case, and its pins are named in lower case.
Choices in_lower_case(Choices choices) {
  const auto lower_all = [](Arguments& names) {
    for (std::string& name : names) name = lower_case(name);
  };
  const auto lower_keys = [](auto& map) {
    for (auto& [name, value] : std::exchange(map, {})) map[lower_case(name)] = value;
  };
  lower_all(choices.clocks);
  lower_all(choices.ignored);
  if (choices.interrupts) lower_all(*choices.interrupts);
  lower_keys(choices.resets);
  lower_keys(choices.ties);
  lower_keys(choices.ports);
  for (auto& [name, port] : choices.ports) {
    port.clock = lower_case(port.clock);
    for (auto& [signal, pin] : port.signals) pin = lower_case(pin);
  }
  return choices;
}

class VhdlBuild {
 public:
  VhdlBuild(BuildManifest manifest, Verbosity verbosity)
      : manifest_(std::move(manifest)), verbosity_(verbosity) {
    manifest_.toolchain = content_hash(ghdl_identity(directory_) + compiler_identity_);
  }

  fs::path run() {
    const std::string key = content_hash(manifest_.encode());
    // What to say of its ports, and then the objects.
    std::vector<fs::path> artifacts = look_up_key(key).value_or(std::vector<fs::path>());
    if (artifacts.empty()) {
      prune_cache();
      artifacts = make();
      store_key(key, artifacts);
    } else {
      print_binding(read_file(artifacts[0]), verbosity_);
    }
    LinkRequest link{manifest_.toolchain, {"-Wl,-z,defs"}, {}, require_compiled};
    link.inputs.insert(link.inputs.end(), artifacts.begin() + 1, artifacts.end());
    link.inputs.push_back(axi_library());
    link.inputs.push_back(capi2_library());
    return link_module(link, directory_);
  }

 private:
  static void require_compiled(const ProcessResult& outcome) {
    if (outcome.ok) return;
    show_excerpt(outcome.errors);
    refuse("{} could not build the module around GHDL", compiler().front());
  }

  void progress(const std::string& message) const {
    if (verbosity_ != Verbosity::Quiet) say(message);
  }

  std::vector<fs::path> make() {
    const GhdlFlags flags(manifest_.flags);
    Hierarchy design = find_hierarchy(Project(decode_files(manifest_.source)), manifest_.top);
    manifest_.top = design.top.name;
    set_generics(design.top, flags.generics);
    progress(fmt::format("analysing entity {} with GHDL", manifest_.top));
    const Elaboration elaboration(design, flags, directory_);
    if (verbosity_ == Verbosity::Verbose) fmt::print(stderr, "{}", elaboration.warnings());

    ModuleParts parts{design.files, elaboration.signals(),     {}, {}, elaboration.analysis_flags(),
                      flags.run,    elaboration.wave_signals()};
    const std::string ports = bind(design.top, parts);
    print_binding(ports, verbosity_);
    parts.shape =
        lay_out(parts.signals, parts.binding ? parts.binding->clocks
                                             : std::vector{Pin{.name = "", .member = "ha_pclock"}});
    parts.sources.push_back(
        {design.library, "Caper's bench", bench(design.top, parts.signals, parts.shape)});
    elaboration.check(parts.sources.back().text);

    progress("compiling");
    std::vector<fs::path> artifacts = shared_parts();
    write_file(directory_.path() / "caper_plugin", read_file(artifacts[0]));
    artifacts[0] = store_artifact(ports, ".log");
    artifacts.push_back(compile_entry_point(parts));
    return artifacts;
  }

  /// Returns what to say of the ports.
  std::string bind(const Unit& top, ModuleParts& parts) const {
    std::vector<Pin> pins;
    pins.reserve(parts.signals.size());
    for (const Signal& signal : parts.signals) pins.push_back(signal.pin);
    if (has_psl_ports(top)) {
      if (manifest_.choices != encode_choices({}))
        refuse("entity {} has the PSL's ports, so choices for AXI ports don't apply to it",
               top.name);
      DeclaredPorts declared;
      for (const Pin& pin : pins) declared[pin.name] = {pin.bits, pin.is_input, !pin.is_input};
      parts.psl_adapter = psl_adapter_code(declared);
      // The bench leaves these at their defaults, or else holds them at 0.
      const Arguments others = check_ports(declared, top.name);
      std::erase_if(parts.signals, [&](const Signal& signal) {
        return signal.initial != 0 && std::ranges::count(others, signal.pin.name) != 0;
      });
      return "";
    }
    const Choices choices = in_lower_case(decode_choices(manifest_.choices));
    Binding& binding = parts.binding.emplace(bind_ports(top.name, pins, choices));
    // An input that nothing drives keeps its default, as one left open would.
    for (TiedInput& tied : binding.tied) {
      const auto signal = std::ranges::find(parts.signals, tied.pin.name,
                                            [](const Signal& any) { return any.pin.name; });
      if (signal == parts.signals.end() || signal->initial == 0 ||
          choices.ties.contains(tied.pin.name)) {
        continue;
      }
      tied.value = signal->initial;
      signal->keeps_default = true;
    }
    return describe_binding(binding);
  }

  [[nodiscard]] Arguments compile_command(const fs::path& source, const fs::path& output) const {
    Arguments command = compiler();
    append(command,
           {"-std=c++20", "-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden",
            "-ffunction-sections", "-w", "-O2", "-I" + kit_directory().string(),
            "-ffile-prefix-map=" + directory_.path().string() + "=.", source, "-o", output});
    return command;
  }

  /// The plugin, and the objects that every design has.
  [[nodiscard]] std::vector<fs::path> shared_parts() const {
    const std::string key = content_hash(compiler_identity_ + kGhdl);
    if (const auto kept = look_up_key(key)) return *kept;
    std::vector<Arguments> commands;
    std::vector<fs::path> parts;
    for (const std::string name : {"plugin", "simulator", "process", "messages"}) {
      parts.push_back(directory_.path() / name);
      commands.push_back(
          compile_command(kit_directory() / "afu/rtl/ghdl" / (name + ".cpp"), parts.back()));
      // GHDL is not built with a sanitizer, whatever the module is.
      append(commands.back(), name == "plugin"
                                  ? Arguments{"-shared", "-pthread", "-fno-sanitize=all"}
                                  : Arguments{"-c"});
    }
    require_compiled(run_processes(commands, [](std::size_t) {}, directory_.spawn_options()));
    for (fs::path& part : parts) part = store_artifact(read_file(part), ".o");
    store_key(key, parts);
    return parts;
  }

  [[nodiscard]] fs::path compile_entry_point(const ModuleParts& parts) const {
    const fs::path& here = directory_.path();
    std::string texts;
    for (const SourceFile& file : parts.sources) texts += file.text;
    write_file(here / "caper_sources", texts);
    write_file(here / "caper_manifest", manifest_.encode());
    write_file(here / "module.cpp", entry_point(parts));
    Arguments command = compile_command(here / "module.cpp", here / "module.o");
    append(command, {"-c", "-Xassembler", "-I" + here.string()});
    require_compiled(directory_.run(command));
    return store_artifact(read_file(here / "module.o"), ".o");
  }

  BuildDirectory directory_;
  std::string compiler_identity_ = compiler_identity(compiler(), directory_);
  BuildManifest manifest_;
  Verbosity verbosity_;
};

}  // namespace
}  // namespace vhdl

BuildManifest vhdl_manifest(const RtlDesign& design) {
  BuildManifest manifest{kGhdl, "", design.top, {}, ""};
  std::set<fs::path> seen;
  for (const fs::path& file : design.files) {
    if (!is_vhdl_file(file)) {
      refuse(
          "{} is not VHDL, and {} is; one design can't mix the two, as neither GHDL nor "
          "Verilator reads both",
          file.string(), std::ranges::find_if(design.files, is_vhdl_file)->string());
    }
    if (!seen.insert(fs::weakly_canonical(file)).second) continue;
    const auto library = design.libraries.find(fs::weakly_canonical(file));
    manifest.source +=
        vhdl::encode_file({library == design.libraries.end() ? "" : lower_case(library->second),
                           file, read_text(file)});
  }
  if (!design.defines.empty()) refuse("VHDL has no macros; set a generic with -G NAME=VALUE");
  for (const std::string& flag : design.verilator_flags) {
    // The module runs from any directory.
    manifest.flags.push_back(flag.size() > 2 && flag.starts_with("-P")
                                 ? "-P" + fs::absolute(flag.substr(2)).string()
                                 : flag);
  }
  for (const std::string& generic : design.parameters) manifest.flags.push_back("-g" + generic);
  manifest.choices = encode_choices(complete_choices(design, design.files));
  return manifest;
}

fs::path build_vhdl(BuildManifest manifest, Verbosity verbosity) {
  return vhdl::VhdlBuild(std::move(manifest), verbosity).run();
}

}  // namespace caper::tool::build

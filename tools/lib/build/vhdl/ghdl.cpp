#include "tools/lib/build/vhdl/ghdl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "afu/rtl/ghdl/description.hpp"
#include "host/base/refusal.hpp"
#include "tools/lib/build/diagnostics.hpp"
#include "tools/lib/build/toolchain.hpp"
#include "tools/lib/build/verilog/verilog_text.hpp"
#include "tools/lib/build/vhdl/bench.hpp"

namespace caper::tool::build::vhdl {
namespace {

using rtl::ghdl::copy_name;
using rtl::ghdl::kBench;

/// Debian's `ghdl` is a script, which chooses among the code generators that are installed.
Arguments ghdl_command() { return {"env", "GHDL_BACKEND=mcode", "ghdl"}; }

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Its lines that have `part`, or that lack it.
std::string lines_of(std::string_view text, std::string_view part, bool with) {
  std::string kept;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (has(line, part) == with) kept.append(line) += '\n';
  }
  return kept;
}

/// The paths of the instances that hold no entity, from --disp-tree.
Arguments unbound_instances(std::string_view tree) {
  Arguments unbound;
  Arguments path;
  while (!tree.empty()) {
    const std::string_view line = take_line(tree);
    const std::size_t name = line.find_first_not_of(" |+`-");
    const std::size_t kind = line.rfind(" [");
    if (kind == std::string_view::npos || kind < name || !line.ends_with(']')) continue;
    path.resize(name / 2);
    path.emplace_back(line.ends_with("[arch]") || line.ends_with("[entity]")
                          ? ""
                          : line.substr(name, kind - name));
    if (!line.ends_with("[instance]") || tree.find_first_not_of(" |+`-") > name) continue;
    Arguments labels = path;
    std::erase_if(labels,
                  [](const std::string& label) { return label.empty() || label == "caper_top"; });
    unbound.push_back(fmt::to_string(fmt::join(labels, ".")));
  }
  return unbound;
}

/// Each instance that lies directly in a block statement, as `/block/instance/`.
Arguments instances_in_blocks(std::string_view tree) {
  Arguments found;
  std::vector<std::string_view> scopes;
  while (!tree.empty()) {
    const std::string_view line = take_line(tree);
    const std::size_t name = line.find_first_not_of(" |+`-");
    if (!line.ends_with(']')) continue;
    scopes.resize(name / 2);
    const auto label = [](std::string_view scope) { return scope.substr(0, scope.rfind(" [")); };
    if (line.ends_with("[instance]") && !scopes.empty() && scopes.back().ends_with("[block]"))
      found.push_back(fmt::format("/{}/{}/", label(scopes.back()), label(line.substr(name))));
    scopes.push_back(line.substr(name));
  }
  return found;
}

}  // namespace

std::string ghdl_identity(const BuildDirectory& directory) {
  if (!find_program("ghdl"))
    refuse(
        "VHDL needs GHDL, and there is no ghdl on the PATH; on Debian, install the package "
        "ghdl-mcode");
  Arguments command = ghdl_command();
  command.emplace_back("--version");
  const std::string version = directory.run(command).output;
  if (!has(version, "mcode") && !has(version, "JIT")) {
    refuse(
        "Caper needs a GHDL with the mcode code generator; on Debian, install the package "
        "ghdl-mcode");
  }
  return version + program_identity("ghdl") + environment_identity({"GHDL_PREFIX"});
}

GhdlFlags::GhdlFlags(const Arguments& given)
    // What other simulators accept.
    : analysis{"-fsynopsys",    "-fexplicit",    "-frelaxed",
               "--syn-binding", "--mb-comments", "-fno-caret-diagnostics"},
      // Idle data is often undefined, and IEEE's packages would warn of it in every cycle.
      run{"--ieee-asserts=disable", "--max-stack-alloc=4096"},
      standards{"--std=08", "--std=93c"} {
  for (const std::string& flag : given) {
    const std::string name = flag.substr(0, flag.find('='));
    if (is_one_of(name, {"--vcd", "--vcdgz", "--fst", "--wave"})) {
      refuse("{} isn't needed: `caper run --wave` records any module", name);
    } else if (is_one_of(name,
                         {"--workdir", "--stop-time", "--assert-level", "--no-run", "--vpi"})) {
      refuse("GHDL's {} can't be used: Caper runs the design itself", name);
    } else if (!flag.starts_with('-')) {
      refuse("'{}' is not a flag of GHDL's", flag);
    } else if (name == "--std") {
      standards = {flag};
    } else if (flag.starts_with("-g") && name != flag) {
      generics.push_back(flag.substr(2));
    } else {
      const bool is_for_run =
          is_one_of(name, {"--ieee-asserts", "--asserts", "--stop-delta", "--max-stack-alloc",
                           "--read-wave-opt", "--backtrace-severity"});
      (is_for_run ? run : analysis).push_back(flag);
    }
  }
}

Elaboration::Elaboration(Hierarchy design, const GhdlFlags& flags, const BuildDirectory& directory)
    : design_(std::move(design)), directory_(directory), run_(flags.run) {
  for (std::size_t i = 0; i < design_.files.size(); ++i)
    write_file(copy_name(work_.path(), i), design_.files[i].text);
  std::string errors;
  for (const std::string& standard : flags.standards) {
    analysis_ = {standard};
    append(analysis_, flags.analysis);
    ProcessResult outcome = import_files();
    if (outcome.ok) outcome = run(hierarchy_probe(design_.top), {"--disp-tree=inst"});
    if (has(outcome.output + outcome.errors, "caper-elaborated")) {
      require_bound(outcome);
      in_blocks_ = instances_in_blocks(outcome.output);
      warnings_ = lines_of(lines_of(outcome.errors, ":warning: ", true),
                           copy_name(work_.path(), design_.files.size()), false);
      warnings_ = with_names(warnings_);
      return;
    }
    if (errors.empty()) errors = outcome.errors + outcome.output;
  }
  refuse_with(errors, flags.standards.size() == 1
                          ? "GHDL rejected the design"
                          : "GHDL rejected the design as VHDL-2008, and as VHDL-93 too (`-- "
                            "--std=93c` shows why)");
}

ProcessResult Elaboration::ghdl(const char* command, const std::string& library,
                                const Arguments& rest) const {
  Arguments words = ghdl_command();
  const std::string work = work_.path();
  append(words, {command, "--workdir=" + work, "-P" + work, "--work=" + library});
  append(words, analysis_);
  append(words, rest);
  return directory_.run(words);
}

ProcessResult Elaboration::import_files() const {
  std::map<std::string, Arguments> libraries;
  for (std::size_t i = 0; i < design_.files.size(); ++i)
    libraries[design_.files[i].library].push_back(copy_name(work_.path(), i));
  ProcessResult outcome;
  for (const auto& [library, files] : libraries) {
    outcome = ghdl("-i", library, files);
    if (!outcome.ok) break;
  }
  return outcome;
}

ProcessResult Elaboration::run(const std::string& bench, const Arguments& options) const {
  const std::string file = copy_name(work_.path(), design_.files.size());
  write_file(file, bench);
  if (ProcessResult imported = ghdl("-i", design_.library, {file}); !imported.ok) return imported;
  Arguments rest{kBench};
  if (ProcessResult made = ghdl("-m", design_.library, rest); !made.ok) return made;
  append(rest, run_);
  append(rest, options);
  return ghdl("-r", design_.library, rest);
}

void Elaboration::require_bound(const ProcessResult& tree) const {
  constexpr std::size_t kMostShown = 8;
  Arguments unbound = unbound_instances(tree.output);
  if (unbound.empty()) return;
  std::string log;
  for (const std::string& path : unbound) {
    const std::string label = fmt::format("instance \"{}\" of", path.substr(path.rfind('.') + 1));
    if (!has(log, label)) log += lines_of(tree.errors, label, true);
  }
  if (const std::size_t count = unbound.size(); count > kMostShown) {
    unbound.resize(kMostShown);
    unbound.push_back(fmt::format("and {} more", count - kMostShown));
  }
  show_excerpt(with_names(log));
  refuse(
      "no entity is bound to instance {}; add the VHDL file of each component (a Verilog module "
      "can't stand for one)",
      fmt::join(unbound, ", "));
}

std::vector<Signal> Elaboration::signals() const {
  const ProcessResult trace =
      run(ports_probe(design_.top, {}), {"--trace-signals", "--stop-time=0ns"});
  if (!trace.ok) refuse_with(trace.errors + trace.output, "GHDL could not list the ports");
  std::vector<Signal> signals = read_signals(trace.output, design_.top);
  const auto is_integer = [](const Signal& signal) { return signal.type == Signal::Type::Integer; };
  // VHDL-93 has no way to ask for an object's range, so there an integer keeps 32 bits.
  const bool asks = std::ranges::any_of(signals, is_integer) && analysis_[0] == "--std=08";
  const ProcessResult ranges = asks ? run(ports_probe(design_.top, signals), {}) : ProcessResult();
  if (asks && !ranges.ok) refuse_with(ranges.errors, "GHDL could not give the ports' ranges");
  std::istringstream reports(ranges.output + ranges.errors);
  for (Signal& signal : signals) {
    if (!is_integer(signal)) continue;
    std::int64_t low = INT32_MIN;
    std::int64_t high = INT32_MAX;
    for (std::string word; reports >> word && word != "caper-range";) continue;
    reports >> low >> high;
    set_range(signal, low, high);
  }
  return signals;
}

std::string Elaboration::wave_signals() const {
  const auto elaborates = [&](const Arguments& options) {
    const ProcessResult outcome = run(hierarchy_probe(design_.top), options);
    return has(outcome.output + outcome.errors, "caper-elaborated");
  };
  const std::string wave = work_.path() / "wave";
  const std::string list = work_.path() / "signals";
  if (in_blocks_.empty() || elaborates({"--fst=" + wave}) ||
      !elaborates({"--vcd=" + wave, "--write-wave-opt=" + list})) {
    return "";
  }
  std::string signals = read_file(list);
  for (const std::string& instance : in_blocks_) signals = lines_of(signals, instance, false);
  return signals + "/caper_bench/caper_pins/*\n";
}

void Elaboration::check(const std::string& bench) const {
  const std::string file = copy_name(work_.path(), design_.files.size());
  write_file(file, bench);
  const ProcessResult outcome = ghdl("-s", design_.library, {file});
  if (!outcome.ok) refuse_with(outcome.errors, "a port has a type that Caper can't connect to");
}

std::string Elaboration::with_names(const std::string& log) const {
  std::vector<rtl::ghdl::Source> sources;
  sources.reserve(design_.files.size() + 1);
  for (const SourceFile& file : design_.files) sources.push_back({"", file.name, ""});
  const std::string bench = "Caper's bench around " + design_.top.name;
  sources.push_back({"", bench, ""});
  return rtl::ghdl::with_source_names(log, work_.path(), sources);
}

void Elaboration::refuse_with(const std::string& messages, const std::string& reason) const {
  const std::string log = lines_of(messages, ":warning: ", false);
  show_excerpt(with_names(log));
  // Such as a generic whose value is out of range, or a port without bounds.
  const std::string bench = copy_name(work_.path(), design_.files.size());
  if (const std::size_t at = log.find(bench + ":"); at != std::string::npos) {
    const std::string text = read_file(bench);
    std::string_view rest = text;
    for (long line = std::strtol(&log[at + bench.size() + 1], nullptr, 10); line > 1; --line)
      take_line(rest);
    show_excerpt("That line of the bench is: " + std::string(take_line(rest)));
  }
  refuse("{}", reason);
}

}  // namespace caper::tool::build::vhdl

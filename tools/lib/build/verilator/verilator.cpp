#include "tools/lib/build/verilator/verilator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <future>
#include <set>
#include <sstream>

#include "host/base/refusal.hpp"
#include "tools/lib/build/axi/binder.hpp"
#include "tools/lib/build/axi/choices_file.hpp"
#include "tools/lib/build/cache.hpp"
#include "tools/lib/build/diagnostics.hpp"
#include "tools/lib/build/toolchain.hpp"
#include "tools/lib/build/verilator/flat_ports.hpp"
#include "tools/lib/build/verilator/pin_uses.hpp"
#include "tools/lib/build/verilator/workarounds.hpp"
#include "tools/lib/build/verilog/delay_paths.hpp"
#include "tools/lib/build/verilog/delays.hpp"
#include "tools/lib/build/verilog/module_text.hpp"
#include "tools/lib/system/to_number.hpp"

namespace caper::tool::build {
namespace {

constexpr std::string_view kOldestVersion = "5.006";
// tools/setup.bash installs this one, in the same place.
constexpr std::string_view kCurrentVersion = "5.052";

fs::path own_verilator_prefix() {
  const char* data = std::getenv("XDG_DATA_HOME");
  const char* home = std::getenv("HOME");
  return (data != nullptr && *data == '/'
              ? fs::path(data)
              : fs::path(home != nullptr ? home : "/") / ".local/share") /
         "caper/verilator";
}

/// Whether Verilator's list of the files that it read has more than `source`, its own, and those
/// that the manifest names in a flag or a `line.
bool has_read_other_files(const fs::path& directory, const fs::path& source,
                          const BuildManifest& manifest) {
  const std::string list = read_file(directory / fmt::format("{}__verFiles.dat", kClassName));
  for (std::string_view rest = list; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (!line.starts_with("S ") || !line.ends_with('"')) continue;
    const std::size_t start = line.rfind('"', line.size() - 2) + 1;
    const fs::path file = line.substr(start, line.size() - start - 1);
    std::error_code ignored;
    if (!file.filename().string().starts_with("verilat") &&
        !fs::equivalent(file, source, ignored) &&
        std::ranges::count(manifest.flags, file.string()) == 0 &&
        manifest.source.find('"' + file.string() + "\" 0\n") == std::string::npos &&
        fs::exists(file, ignored)) {
      return true;
    }
  }
  return false;
}

/// Verilator takes a name that starts like a flag for one, and replaces $NAME in any name.
std::string as_argument(const fs::path& path) {
  const std::string name = path.string();
  if (name.find_first_of("$\"\n") != std::string::npos) {
    refuse("Verilator can't take a path with $, a quote or a line break in it: {}", name);
  }
  return name.starts_with('-') || name.starts_with('+') ? "./" + name : name;
}

/// What keeps a file's language its own once all files are one text.
std::pair<std::string, std::string> directives_around(const fs::path& file,
                                                      const Arguments& flags) {
  const std::string extension = file.extension().string();
  if (extension == ".vlt") return {"", "`verilog"};
  for (const std::string& flag : flags) {
    // Such as +1364-2005ext+v, or the older +verilog2001ext+.v
    const std::size_t mark = flag.find("ext+");
    if (!flag.starts_with('+') || mark == std::string::npos) continue;
    const std::string suffix = flag.substr(mark + 4);
    std::string language = flag.substr(1, mark - 1);
    if (language.starts_with("verilog")) language.replace(0, 7, "1364-");
    if ((suffix == extension || "." + suffix == extension) && language.starts_with('1')) {
      return {fmt::format("`begin_keywords \"{}\"", language), "`end_keywords"};
    }
  }
  return {};
}

/// Read again as one file, marks that enter a file would make each seem included by the one before.
/// Those that name `scratch` go, since its name differs each time and the design has not changed.
std::string with_plain_line_marks(std::string_view text, const std::string& scratch) {
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const bool is_mark = line.starts_with("`line ");
    if (is_mark && line.find(scratch) != std::string_view::npos) continue;
    plain += line;
    if (is_mark) plain.back() = '0';
    plain += '\n';
  }
  return plain;
}

/// The first tree that was dumped after such a pass, or nothing.
std::string read_dump(const fs::path& directory, const std::string& pass) {
  std::set<fs::path> dumps;
  for (const fs::path& dump : fs::directory_iterator(directory)) {
    if (dump.string().ends_with("_" + pass + ".tree")) dumps.insert(dump);
  }
  if (dumps.empty()) return "";
  // It may be far larger than the limit for a user's file.
  std::ostringstream text;
  text << std::ifstream(*dumps.begin()).rdbuf();
  return std::move(text).str();
}

PinReader read_ports(const fs::path& directory) {
  return {read_dump(directory, "width"), read_file(directory / fmt::format("{}.h", kClassName))};
}

Binding bind_design(const BuildManifest& manifest, const PinReader& reader) {
  std::vector<Pin> pins = reader.pins();
  find_uses(pins, reader.tree());
  find_timed_ports(pins, manifest.source, manifest.top);
  return bind_ports(manifest.top, std::move(pins), decode_choices(manifest.choices));
}

/// Verilator says so less clearly, and for an array of instances, ends in an internal error.
void refuse_missing_modules(std::string_view source, const std::string& errors) {
  const bool has_crashed = errors.find("nternal") != std::string::npos;
  Arguments names;
  for (const auto& [name, location] : missing_modules(source)) {
    if (has_crashed || errors.find("containing module: '" + name + "'") != std::string::npos)
      names.push_back(fmt::format("{} ({})", name, location));
  }
  if (names.empty()) return;
  refuse(
      "no file defines the module {}. Add its source or a behavioural model of it to the files, or "
      "put that in an -I folder as MODULE.v or MODULE.sv",
      fmt::join(names, ", nor "));
}

/// Runs Verilator again, for a netlist that no optimisation has taken the delays' statements from.
void check_delays(Arguments command, const std::string& source, const Arguments& clocks) {
  const BuildDirectory directory;
  VerilogText text(source);
  label_delays(text);
  const fs::path file = directory.path() / "design.sv";
  write_file(file, text.edited());
  // V3Life is the first pass after loops are unrolled. Without -fgate, later ones are very slow.
  append(command, {"--lint-only", "-O0", "-flife", "-fgate"});
  append(command, {"--dumpi-tree", "1", "--dumpi-V3Life", "3"});
  append(command, {"--Mdir", as_argument(directory.path()), file.string()});
  // Errors from after the first dump don't matter.
  ProcessResult outcome = directory.run(command);
  // Verilator trips over a tri0 or tri1 input that is left open, unless its module is inlined.
  if (outcome.errors.find("V3Broken") != std::string::npos) {
    command.emplace_back("-finline");
    outcome = directory.run(command);
  }
  Netlist netlist = read_netlist(read_dump(directory.path(), "life"), clocks);
  if (netlist.nodes.empty() || (netlist.pclock.empty() && !netlist.clocks.empty())) {
    refuse_design(
        outcome.errors,
        fmt::format(", or gave no netlist of {} in which to check its # delays", clocks[0]));
  }
  check_delay_paths(std::move(netlist), text);
}

}  // namespace

std::string parameter_flag(const std::string& parameter) {
  const std::string name = parameter.substr(0, parameter.find('='));
  const std::string value = parameter.substr(name.size() + 1);
  if (value == "true" || value == "false") return fmt::format("-G{}={:d}", name, value == "true");
  // Verilator would cut a plain number to 32 bits.
  if (const auto number = parse_number(value); number && value[0] != '-' && *number > INT32_MAX)
    return fmt::format("-G{}={}'d{}", name, *number > UINT32_MAX ? 64 : 32, *number);
  // A shell or TOML has taken a string's quotes.
  const bool is_word = value.find_first_of("0123456789'\"-+") != 0 && !value.starts_with(".");
  return is_word ? fmt::format("-G{}=\"{}\"", name, value) : "-G" + parameter;
}

Arguments Verilator::standard_flags() const {
  Arguments flags{"-O3", "--assert", "--no-timing", "--timescale", "1ns/1ps"};
  // Other people's style is no reason to stop. ENUMVALUE is an error here, a warning elsewhere.
  append(flags, {"-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-ENUMVALUE"});
  // A $fatal at elaboration says that the parameters are wrong.
  flags.emplace_back("-Werror-USERFATAL");
  // A delay that could change behaviour is refused.
  append(flags, {"-Wno-ASSIGNDLY", "-Wno-STMTDLY"});
  // Comparing every input in each evaluation costs an AFU more than it saves.
  if (is_current()) flags.emplace_back("-fno-ico-change-detect");
  // These optimisations give wrong results in older releases.
  if (!is_current()) append(flags, {"-fno-const-bit-op-tree", "-fno-dfg-peephole"});
  return flags;
}

Verilator Verilator::find(std::string chosen) {
  if (const char* named = std::getenv("CAPER_VERILATOR"); chosen.empty() && named != nullptr)
    chosen = named;
  if (!chosen.empty()) return Verilator(chosen);
  const std::optional<std::string> own = find_program(own_verilator_prefix() / "bin/verilator");
  if (!own) return Verilator("verilator");
  if (!find_program("verilator")) return Verilator(*own);
  // Both at once, since Verilator's script is slow to start.
  auto other =
      std::async(std::launch::async, [] { return run_process({"verilator", "--version"}); });
  const Verilator newest(*own);
  const Arguments words = split_at_spaces(other.get().output);
  return words.size() >= 2 && words[1] >= newest.version() ? Verilator("verilator") : newest;
}

bool Verilator::is_current() const { return version_ >= kCurrentVersion; }

std::string Verilator::advice_to_upgrade() const {
  if (is_current()) return "";
  return fmt::format(
      ". Verilator {} is old; for a current one, run `micromamba create -y -p '{}' -c conda-forge "
      "verilator={}`",
      version_, own_verilator_prefix().string(), kCurrentVersion);
}

std::string Verilator::identity() const {
  return release_ + program_identity(program_) + program_identity(program_ + "_bin") +
         environment_identity({"VERILATOR_ROOT", "VERILATOR_BIN", "VERILATOR_TEST_FLAGS"});
}

Verilator::Verilator(const std::string& program)
    : program_(find_program(program).value_or(program)),
      release_(run_process({program_, "--version"}).output) {
  const Arguments words = split_at_spaces(release_);
  if (words.size() < 2 || words[0] != "Verilator") refuse("{} is not Verilator", program_);
  version_ = words[1];
  if (version_ < kOldestVersion) {
    refuse("{} is version {}; Caper needs {} or later", program_, version_, kOldestVersion);
  }
}

fs::path Verilator::include_directory() const {
  const std::string root = run_process({program_, "--getenv", "VERILATOR_ROOT"}).output;
  fs::path directory = fs::path(root.substr(0, root.find('\n'))) / "include";
  if (!fs::exists(directory / "verilated.h")) {
    refuse("Verilator's headers are not in {}; check VERILATOR_ROOT", directory.string());
  }
  return directory;
}

std::string Verilator::preprocess(const RtlDesign& design, const Sources& sources) const {
  const BuildDirectory copies;
  Arguments command{program_, "-E", "-Wno-fatal", "--relative-includes"};
  command.push_back("-I" + as_argument(copies.path()));
  for (const fs::path& directory : sources.include_path) {
    command.push_back("-I" + as_argument(directory));
  }
  for (const std::string& define : design.defines) command.push_back("-D" + define);
  append(command, design.verilator_flags);

  // Verilator reads neither UTF-16 nor lone carriage returns, so such a file gets a clean copy.
  const auto cleaned = [&](const fs::path& file, const fs::path& name) {
    const std::string saved = read_file(file);
    const std::string text = to_text(file, saved);
    if (saved == text || saved == "\xEF\xBB\xBF" + text) return file;
    fs::path copy = copies.path() / name.lexically_normal();
    const auto is_namesake = [&](const auto& other) {
      return other.second == name && !fs::equivalent(other.first, file);
    };
    // A copy can stand in only for a name that is searched for, and that means this file alone.
    if (name.is_absolute() || *name.lexically_normal().begin() == ".." ||
        std::ranges::any_of(sources.included, is_namesake)) {
      refuse("Verilator can't read {}; save it as UTF-8 with line feeds", file.string());
    }
    fs::create_directories(copy.parent_path());
    write_file(copy, fmt::format("`line 1 \"{}\" 0\n{}", as_argument(file), text));
    return copy;
  };
  const auto add_directive = [&](const std::string& directive) {
    if (directive.empty()) return;
    command.push_back((copies.path() / fmt::format("{}.sv", command.size())).string());
    write_file(command.back(), directive + "\n");
  };
  for (const auto& [file, name] : sources.included) cleaned(file, name);
  for (const fs::path& file : sources.files) {
    const fs::path source = cleaned(file, std::to_string(command.size()) / file.filename());
    const auto [before, after] = directives_around(file, design.verilator_flags);
    add_directive(before);
    command.push_back(as_argument(source));
    add_directive(after);
  }

  const ProcessResult outcome = copies.run(command);
  if (!outcome.ok) {
    // As for a test bench that includes a library's header.
    Sources fewer = sources;
    const auto is_spare_and_wrong = [&](const fs::path& file) {
      return std::ranges::count(sources.spare, file) != 0 &&
             outcome.errors.find(file.string() + ":") != std::string::npos;
    };
    if (std::erase_if(fewer.files, is_spare_and_wrong) != 0) return preprocess(design, fewer);
    refuse_design(outcome.errors, "");
  }
  return with_plain_line_marks(outcome.output, copies.path().string());
}

VerilatorOutput Verilator::verilate(const BuildManifest& manifest, bool waves,
                                    const BuildDirectory& directory) const {
  const fs::path source = directory.path() / "design.sv";
  Arguments command{program_, "--prefix", kClassName, "--top-module", manifest.top};
  append(command, standard_flags());
  const EditedSource edited = edit_source(manifest, version_, is_current());
  const bool is_axi = !manifest.choices.empty();
  Arguments flags = manifest.flags;
  FlatPorts flat_ports(manifest.top, flags);
  Workarounds attempt(edited.text, manifest.top, is_axi ? flags : manifest.flags, is_current());
  std::string text;
  ProcessResult outcome;
  const auto translate = [&] {
    do {
      text = is_axi ? flat_ports.apply(attempt.source()) : attempt.source();
      write_file(source, text);
      Arguments whole = command;
      append(whole, {"--cc", "--Mdir", as_argument(directory.path())});
      // The compiler's time grows much faster than a function's size, but smaller ones than
      // these run more slowly. Small files make groups of even size.
      append(whole, {"--output-split-cfuncs", "4000", "--output-split", "1000"});
      if (waves) append(whole, {"--trace-fst", "--trace-structs"});
      if (is_axi) append(whole, {"--dumpi-tree", "1", "--dumpi-V3Width", "3"});
      append(whole, attempt.flags());
      whole.push_back(source.string());
      outcome = directory.run(whole);
    } while (!outcome.ok && attempt.apply_next(outcome.errors));
    if (outcome.ok) return;
    refuse_missing_modules(text, outcome.errors);
    refuse_design(attempt.errors_to_show(outcome.errors), advice_to_upgrade());
  };
  translate();
  std::optional<Binding> binding;
  if (is_axi) {
    const PinReader first = read_ports(directory.path());
    if (flat_ports.learn(first)) {
      translate();
      binding = bind_design(manifest, read_ports(directory.path()));
    } else {
      binding = bind_design(manifest, first);
    }
  }
  refuse_marked_code(edited, directory.path());
  append(command, attempt.flags());
  if (edited.has_delays) check_delays(command, text, clock_ports(binding));
  return {outcome.errors + attempt.warnings(), edited.folders,
          has_read_other_files(directory.path(), source, manifest), std::move(binding)};
}

}  // namespace caper::tool::build

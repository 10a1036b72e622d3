#include "cli/arguments.hpp"

// std::regex overflows the stack on a long argument.
#define CXXOPTS_NO_REGEX
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cxxopts.hpp>
#include <random>

#include "system/refusal.hpp"

namespace caper::tool {
namespace {

struct Flag {
  const char* names;
  const char* help;
  const char* value = nullptr;  ///< Null for a switch.
};

class CommandLine {
 public:
  CommandLine(const std::string& command, const char* usage, const char* about,
              std::initializer_list<Flag> flags)
      : command_(command), options_("caper " + command, about) {
    options_.custom_help(usage).set_width(100);
    for (const Flag& flag : flags) {
      if (flag.value == nullptr) {
        options_.add_options()(flag.names, flag.help);
      } else {
        options_.add_options()(flag.names, flag.help, cxxopts::value<std::string>(), flag.value);
      }
    }
    options_.add_options()("h,help", "Show this help");
  }

  /// False if help was asked for.
  bool parse(const Arguments& arguments) {
    const auto dashes = std::ranges::find(arguments, "--");
    if (dashes != arguments.end()) after_dashes_.assign(dashes + 1, arguments.end());
    Arguments flags{command_};
    for (auto argument = arguments.begin(); argument != dashes; ++argument) {
      // cxxopts reads -DA=1 and -Ia/b as runs of one-letter flags.
      if (argument->size() > 2 && argument->starts_with('-') &&
          std::string_view("IDof").find((*argument)[1]) != std::string_view::npos) {
        append(flags, {argument->substr(0, 2), argument->substr(2)});
      } else {
        flags.push_back(*argument);
      }
    }
    try {
      result_ = options_.parse(static_cast<int>(flags.size()), to_argv(flags).data());
    } catch (const cxxopts::exceptions::exception& error) {
      const char* hint = command_ == "run" ? ", and put -- before the program"
                         : command_ == "build"
                             ? ", and put -- before flags for the compiler or Verilator"
                             : "";
      refuse("{}; see `caper {} --help`{}", error.what(), command_,
             dashes == arguments.end() ? hint : "");
    }
    if (has("help")) fmt::print("{}", options_.help());
    return !has("help");
  }

  [[nodiscard]] bool has(const std::string& name) const {
    return result_.count(name) != 0 && result_[name].as<bool>();
  }

  [[nodiscard]] Arguments all(const std::string& name) const {
    Arguments values;
    for (const cxxopts::KeyValue& given : result_.arguments()) {
      if (given.key() == name) values.push_back(given.value());
    }
    return values;
  }

  [[nodiscard]] std::optional<std::string> one(const std::string& name) const {
    const Arguments values = all(name);
    if (values.size() > 1) refuse("--{} is given more than once", name);
    if (values.empty()) return std::nullopt;
    if (values[0].empty() || values[0].starts_with("--")) refuse("--{} needs a value", name);
    return values[0];
  }

  [[nodiscard]] const Arguments& operands() const { return result_.unmatched(); }
  [[nodiscard]] const Arguments& after_dashes() const { return after_dashes_; }

 private:
  std::string command_;
  cxxopts::Options options_;
  cxxopts::ParseResult result_;
  Arguments after_dashes_;
};

template <typename Number>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

void read_window(const std::string& window, RunOptions& options) {
  const std::size_t colon = window.find(':');
  const std::string first = window.substr(0, colon);
  const std::string last = window.substr(std::min(colon, window.size() - 1) + 1);
  const auto from = first.empty() ? 0 : to_number<psl::Cycle>(first);
  const auto to = last.empty() ? psl::kNever : to_number<psl::Cycle>(last);
  if (colon == std::string::npos || !from || !to || *from > *to) {
    refuse("--wave-cycles takes FROM:TO, FROM: or :TO, with FROM at most TO, not '{}'", window);
  }
  if (!options.wave) refuse("--wave-cycles needs --wave");
  options.wave_from = *from;
  options.wave_to = *to;
}

psl::ChaosKinds read_chaos(const CommandLine& line) {
  const Arguments lists = line.all("chaos-except");
  if (!line.has("chaos") && lists.empty()) return {};
  psl::ChaosKinds kinds = psl::ChaosKinds::all();
  for (std::string list : lists) {
    std::ranges::replace(list, ',', ' ');
    for (const std::string& name : split_at_spaces(list)) {
      const auto* found = std::ranges::find(psl::kChaosKindNames, name);
      if (found == psl::kChaosKindNames.end()) {
        refuse("--chaos-except takes any of {}, not '{}'", fmt::join(psl::kChaosKindNames, ", "),
               name);
      }
      kinds = kinds.without(static_cast<psl::ChaosKind>(found - psl::kChaosKindNames.begin()));
    }
  }
  if (!kinds.any()) refuse("--chaos-except leaves nothing of chaos; run without it");
  return kinds;
}

void read_model(const CommandLine& line, Profile& profile) {
  profile = load_profile(line.one("profile").value_or(builtin_profiles()[0].name), line.all("set"));
  psl::Parameters& parameters = profile.parameters;
  if (const auto text = line.one("handshake-cycles")) {
    parameters.handshake_limit = to_number<psl::Cycle>(*text).value_or(0);
    if (parameters.handshake_limit == 0) {
      refuse("--handshake-cycles takes a whole number above 0, not '{}'", *text);
    }
  }
  parameters.chaos = read_chaos(line);
  if (const auto text = line.one("seed")) {
    const auto seed = to_number<std::uint64_t>(*text);
    if (!seed) refuse("--seed takes a whole number from 0 to 2^64 - 1, not '{}'", *text);
    if (!parameters.chaos.any() && parameters.paged_percent == 0) {
      refuse("--seed needs --chaos, or a profile that injects faults; nothing else is random");
    }
    parameters.seed = *seed;
  } else if (parameters.chaos.any()) {
    parameters.seed = std::random_device()();
  }
}

void read_speed(const CommandLine& line, RunOptions& options) {
  const auto speed = line.one("speed");
  if (!speed) return;
  if (*speed != "timed" && *speed != "fast")
    refuse("--speed takes timed or fast, not '{}'", *speed);
  options.speed_is_chosen = true;
  options.profile.parameters.fast = *speed == "fast";
}

CppDesign read_cpp_design(const CommandLine& line) {
  for (const char* name : {"top", "file-list", "verilator"}) {
    if (!line.all(name).empty()) refuse("--{} is for RTL, and these files are C++", name);
  }
  Design checked;
  for (const std::string& directory : line.all("include"))
    add_include_directory(checked, directory);
  for (const std::string& define : line.all("define")) add_define(checked, define);
  CppDesign design{{}, checked.include_directories, checked.defines, line.after_dashes()};
  for (const std::string& file : line.operands()) {
    if (!fs::exists(file)) refuse("no such file: {}", file);
    // A header may be listed beside the sources, as it is for CMake's own targets.
    if (is_cpp_file(file)) design.files.emplace_back(file);
  }
  return design;
}

bool is_all_cpp(const Arguments& files) {
  return std::ranges::any_of(files, is_cpp_file) &&
         std::ranges::all_of(files, [](const fs::path& file) {
           return is_cpp_file(file) || file.extension() == ".h" || file.extension() == ".hpp";
         });
}

constexpr Flag kSetFlag{"set", "Change one value of the profile; may be repeated", "KEY=VALUE"};

}  // namespace

std::optional<ProjectOptions> parse_new(const Arguments& arguments) {
  CommandLine line("new", "NAME --cpp|--rtl",
                   "Writes a small working project into the folder NAME: an AFU, a program, a test "
                   "and a\nCMakeLists.txt.\n",
                   {{"cpp", "With the AFU in C++"}, {"rtl", "With the AFU in SystemVerilog"}});
  if (!line.parse(arguments)) return std::nullopt;
  Arguments names = line.operands();
  append(names, line.after_dashes());
  if (names.size() != 1 || names[0].empty() || line.has("cpp") == line.has("rtl")) {
    refuse("`caper new` takes one name, and either --cpp or --rtl");
  }
  return ProjectOptions{.directory = names[0], .rtl = line.has("rtl")};
}

std::optional<BuildOptions> parse_build(const Arguments& arguments) {
  CommandLine line("build", "-o X.afu [OPTIONS] FILES... [-- COMPILER OR VERILATOR FLAGS...]",
                   "Builds C++, or Verilog and SystemVerilog, into an AFU module.\n",
                   {{"o,output", "The module to write", "X.afu"},
                    {"top", "The top module (default: the one with the PSL's ports)", "NAME"},
                    {"I,include", "Where to find included files, modules and packages", "DIR"},
                    {"D,define", "Define a macro", "NAME[=V]"},
                    {"f,file-list", "Read files and flags from a simulator's file list", "LIST"},
                    {"verilator", "The Verilator to use (default: the one on PATH)", "PATH"},
                    {"q,quiet", "Show no progress"},
                    {"verbose", "Show all warnings"}});
  if (!line.parse(arguments)) return std::nullopt;

  BuildOptions options;
  const auto output = line.one("output");
  if (!output) refuse("name the module to write, with -o X.afu");
  options.output = *output;
  if (const auto verilator = line.one("verilator")) {
    const bool is_path = verilator->find('/') != std::string::npos;
    options.verilator = is_path ? fs::absolute(*verilator).string() : *verilator;
  }
  if (line.has("quiet")) options.verbosity = Verbosity::Quiet;
  if (line.has("verbose")) options.verbosity = Verbosity::Verbose;
  if (is_all_cpp(line.operands())) {
    options.cpp = read_cpp_design(line);
    return options;
  }
  Design& design = options.design;
  design.top = line.one("top").value_or("");
  for (const std::string& directory : line.all("include")) add_include_directory(design, directory);
  for (const std::string& list : line.all("file-list")) add_file_list(design, list);
  for (const std::string& operand : line.operands()) {
    if (operand.starts_with('+') && !fs::exists(operand)) {
      add_simulator_arguments(design, {operand});
    } else {
      (is_file_list(operand) ? add_file_list : add_file)(design, operand);
    }
  }
  // After the lists, so that the command line's value wins.
  for (const std::string& define : line.all("define")) add_define(design, define);
  add_simulator_arguments(design, line.after_dashes());
  return options;
}

std::optional<RunOptions> parse_run(const Arguments& arguments) {
  const std::string except_help =
      fmt::format("The same, but for these kinds: {}", fmt::join(psl::kChaosKindNames, ", "));
  CommandLine line(
      "run", "[--afu SPEC] [OPTIONS] -- PROGRAM [ARGS...]",
      "Runs a program with simulated cards. The exit status is the program's, or 124 after\n"
      "a time-out, or 125 if the simulation failed and the program didn't.\n",
      {{"afu",
        "A module, built-in name, source file or file list; repeat it for more cards. It replaces "
        "the program's own choice",
        "SPEC"},
       {"speed",
        "For a C++ AFU: line by line through the model, or whole ranges with times from a formula "
        "(default: the program's choice, or timed)",
        "timed|fast"},
       {"profile", "The hardware to model: see `caper profile list` (default: capi1)",
        "NAME|F.toml"},
       kSetFlag,
       {"chaos", "Do everything that the interface allows, to find the AFU's bugs"},
       {"chaos-except", except_help.c_str(), "KIND,..."},
       {"seed", "Make the same random choices as the run that printed this seed", "N"},
       {"wave", "Record a waveform", "F.fst"},
       {"wave-cycles", "Record these cycles only; either end may be left out", "FROM:TO"},
       {"stats", "Write the statistics as JSON", "F.json"},
       {"timeout", "End the program after this much wall-clock time", "SECONDS"},
       {"handshake-cycles", "The limit for a reset, a start or an MMIO access (default: 1000000)",
        "N"},
       {"q,quiet", "Show no progress or summary"}});
  if (!line.parse(arguments)) return std::nullopt;

  RunOptions options;
  options.specs = line.all("afu");
  if (!line.operands().empty() && !line.after_dashes().empty()) {
    refuse("unexpected '{}': --afu takes one file, so build several with `caper build` first",
           line.operands()[0]);
  }
  options.program = line.after_dashes().empty() ? line.operands() : line.after_dashes();
  if (options.program.empty()) refuse("name the program to run after --");
  options.quiet = line.has("quiet");
  options.statistics = line.one("stats");
  options.wave = line.one("wave");
  if (options.wave && options.wave->extension() != ".fst") {
    refuse("--wave writes FST, so its file's name must end in .fst, unlike {}",
           options.wave->string());
  }
  if (const auto window = line.one("wave-cycles")) read_window(*window, options);
  if (const auto text = line.one("timeout")) {
    const double seconds = to_number<double>(*text).value_or(0);
    if (!std::isfinite(seconds) || seconds <= 0) {
      refuse("--timeout takes a number of seconds above 0, not '{}'", *text);
    }
    options.timeout = std::chrono::duration<double>(seconds);
  }
  read_model(line, options.profile);
  read_speed(line, options);
  return options;
}

std::optional<ProfileOptions> parse_profile_command(const Arguments& arguments) {
  CommandLine line("profile", "list | show [NAME|F.toml] [--set KEY=VALUE]...",
                   "Lists the built-in profiles, or prints one as a file to start from.\n",
                   {kSetFlag});
  if (!line.parse(arguments)) return std::nullopt;
  Arguments words = line.operands();
  append(words, line.after_dashes());
  if (arguments == Arguments{"list"}) return ProfileOptions{};
  if (words.empty() || words[0] != "show" || words.size() > 2) {
    refuse("the commands are `caper profile list` and `caper profile show NAME|F.toml`");
  }
  return ProfileOptions{
      load_profile(words.size() == 2 ? words[1] : builtin_profiles()[0].name, line.all("set"))};
}

std::optional<std::string> parse_info(const Arguments& arguments) {
  CommandLine line("info", "SPEC", "Resets an AFU and shows its descriptor.\n", {});
  if (!line.parse(arguments)) return std::nullopt;
  Arguments specs = line.operands();
  append(specs, line.after_dashes());
  if (specs.size() != 1) refuse("`caper info` takes one module, built-in name or source file");
  return specs[0];
}

bool parse_list(const Arguments& arguments) {
  CommandLine line("list", "", "Lists the built-in AFUs.\n", {});
  if (!line.parse(arguments)) return false;
  if (!arguments.empty()) refuse("`caper list` takes no arguments");
  return true;
}

}  // namespace caper::tool

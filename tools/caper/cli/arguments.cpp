#include "cli/arguments.hpp"

#include <algorithm>

#include "cli/command_line.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

CppDesign read_cpp_design(const CommandLine& line) {
  for (const char* name : {"top", "file-list", "verilator"}) {
    if (!line.all(name).empty()) refuse("--{} is for RTL, and these files are C++", name);
  }
  RtlDesign checked;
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

}  // namespace

std::optional<ProjectOptions> parse_new(const Arguments& arguments) {
  CommandLine line("new", "NAME --cpp|--rtl",
                   "Writes a small working project into the folder NAME: an AFU, a program, a test "
                   "and a\nCMakeLists.txt.\n",
                   {{"cpp", "With the AFU in C++"}, {"rtl", "With the AFU in SystemVerilog"}});
  if (!line.parse(arguments)) return std::nullopt;
  const Arguments names = line.words();
  if (names.size() != 1 || names[0].empty() || line.has("cpp") == line.has("rtl")) {
    refuse("`caper new` takes one name, and either --cpp or --rtl");
  }
  return ProjectOptions{.directory = names[0], .rtl = line.has("rtl")};
}

std::optional<BuildOptions> parse_build(const Arguments& arguments) {
  CommandLine line(
      "build", "-o X.afu [OPTIONS] FILES... [-- COMPILER OR VERILATOR FLAGS...]",
      "Builds C++, or Verilog and SystemVerilog, into an AFU module.\n",
      {{"o,output", "The module to write", "X.afu"},
       {"top", "The top module (default: the one with the PSL's ports)", "NAME"},
       {"I,include", "Where to find included files, modules and packages", "DIR"},
       {"D,define", "Define a macro", "NAME[=V]"},
       {"f,file-list", "Read files and flags from a simulator's file list", "LIST"},
       {"verilator", "The Verilator to use (default: $CAPER_VERILATOR, or the newest one found)",
        "PATH"},
       {"q,quiet", "Show no progress"},
       {"verbose", "Show all warnings"}});
  if (!line.parse(arguments)) return std::nullopt;

  BuildOptions options;
  const auto output = line.one("output");
  if (!output) refuse("name the module to write, with -o X.afu");
  options.output = *output;
  options.verilator = line.one("verilator").value_or("");
  if (line.has("quiet")) options.verbosity = Verbosity::Quiet;
  if (line.has("verbose")) options.verbosity = Verbosity::Verbose;
  if (is_all_cpp(line.operands())) {
    options.cpp = read_cpp_design(line);
    return options;
  }
  RtlDesign& design = options.design;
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

std::optional<ProfileOptions> parse_profile_command(const Arguments& arguments) {
  CommandLine line("profile", "list | show [NAME|F.toml] [--set KEY=VALUE]...",
                   "Lists the built-in profiles, or prints one as a file to start from.\n",
                   {kSetFlag});
  if (!line.parse(arguments)) return std::nullopt;
  const Arguments words = line.words();
  if (arguments == Arguments{"list"}) return ProfileOptions{};
  if (words.empty() || words[0] != "show" || words.size() > 2) {
    refuse("the commands are `caper profile list` and `caper profile show NAME|F.toml`");
  }
  return ProfileOptions{profile::load_profile(
      words.size() == 2 ? words[1] : profile::builtin_profiles()[0].name, line.all("set"))};
}

std::optional<std::string> parse_info(const Arguments& arguments) {
  CommandLine line("info", "SPEC", "Resets an AFU and shows its descriptor.\n", {});
  if (!line.parse(arguments)) return std::nullopt;
  const Arguments specs = line.words();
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

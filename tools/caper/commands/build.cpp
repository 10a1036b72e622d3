#include <algorithm>

#include "host/base/refusal.hpp"
#include "tools/caper/command_line.hpp"
#include "tools/lib/build/builder.hpp"

namespace caper::tool::cli {
namespace {

build::CppDesign read_cpp_design(const CommandLine& line) {
  for (const char* name : {"top", "file-list", "verilator", "parameter", "ports", "kernel", "clock",
                           "reset", "interrupt", "tie", "ignore"}) {
    if (!line.all(name).empty()) refuse("--{} is for RTL, and these files are C++", name);
  }
  build::RtlDesign checked;
  for (const std::string& directory : line.all("include"))
    build::add_include_directory(checked, directory);
  for (const std::string& define : line.all("define")) build::add_define(checked, define);
  build::CppDesign design{{}, checked.include_directories, checked.defines, line.after_dashes()};
  for (const std::string& file : line.operands()) {
    if (!fs::exists(file)) refuse("no such file: {}", file);
    // A header may be listed beside the sources, as it is for CMake's own targets.
    if (build::is_cpp_file(file)) design.files.emplace_back(file);
  }
  return design;
}

bool is_all_cpp(const Arguments& files) {
  return std::ranges::any_of(files, build::is_cpp_file) &&
         std::ranges::all_of(files, [](const fs::path& file) {
           return build::is_cpp_file(file) || file.extension() == ".h" ||
                  file.extension() == ".hpp";
         });
}

void add_choices(build::RtlDesign& design, const CommandLine& line) {
  if (const auto file = line.one("ports")) build::add_choices_file(design, *file);
  if (const auto file = line.one("kernel")) design.kernel_file = *file;
  for (const std::string& parameter : line.all("parameter"))
    build::add_parameter(design, parameter);
  build::Choices& choices = design.choices;
  for (const std::string& clock : line.all("clock")) choices.add_clock(clock);
  for (const std::string& reset : line.all("reset")) choices.add_reset(reset);
  for (const std::string& tie : line.all("tie")) choices.add_tie(tie);
  if (line.is_given("interrupt")) choices.interrupts = line.all("interrupt");
  append(choices.ignored, line.all("ignore"));
}

int execute_build(const CommandLine& line) {
  build::BuildOptions options;
  const auto output = line.one("output");
  if (!output) refuse("name the module to write, with -o X.afu");
  options.output = *output;
  options.verilator = line.one("verilator").value_or("");
  if (line.has("quiet")) options.verbosity = build::Verbosity::Quiet;
  if (line.has("verbose")) options.verbosity = build::Verbosity::Verbose;
  if (is_all_cpp(line.operands())) {
    options.cpp = read_cpp_design(line);
    build::build_module(options);
    return 0;
  }
  build::RtlDesign& design = options.design;
  design.top = line.one("top").value_or("");
  design.is_portable = line.has("portable");
  for (const std::string& directory : line.all("include"))
    build::add_include_directory(design, directory);
  for (const std::string& list : line.all("file-list")) build::add_file_list(design, list);
  for (const std::string& operand : line.operands()) {
    if (operand.starts_with('+') && !fs::exists(operand)) {
      build::add_simulator_arguments(design, {operand});
    } else {
      (build::is_file_list(operand) ? build::add_file_list : build::add_file)(design, operand);
    }
  }
  // After the lists, so that the command line's value wins.
  for (const std::string& define : line.all("define")) build::add_define(design, define);
  build::add_simulator_arguments(design, line.after_dashes());
  add_choices(design, line);
  build::build_module(options);
  return 0;
}

}  // namespace

Command build_command() {
  return {
      .name = "build",
      .short_usage = "-o X.afu [OPTIONS] FILES...",
      .summary = "build C++ or RTL into a module",
      .usage = "-o X.afu [OPTIONS] FILES... [-- COMPILER OR SIMULATOR FLAGS...]",
      .about = "Builds C++, Verilog and SystemVerilog, or VHDL into an AFU module.\n",
      .flags = {{"o,output", "The module to write", "X.afu"},
                {"top", "The top module (default: the one with the PSL's or AXI's ports)", "NAME"},
                {"I,include", "Where to find included files, modules and packages", "DIR"},
                {"D,define", "Define a macro", "NAME[=V]"},
                {"G,parameter", "Set a parameter or generic of the top module", "NAME=V"},
                {"clock", "An input is a clock, or an AXI port's clock", "[PORT=]PIN"},
                {"reset", "An input is a reset", "PIN=low|high"},
                {"interrupt", "An output is the next interrupt (default: by name)", "PIN[=low]"},
                {"tie", "Hold an input at a value", "PIN=V"},
                {"ignore", "Tie an AXI interface or one pin off", "PORT|PIN"},
                {"ports", "Read such choices, and more, from a file", "F.toml"},
                {"kernel", "Read the kernel's arguments from a file", "kernel.xml"},
                {"f,file-list", "Read files and flags from a simulator's file list", "LIST"},
                {"verilator",
                 "The Verilator to use (default: $CAPER_VERILATOR, or the newest one found)",
                 "PATH"},
                {"portable", "Use no AVX2, so that a large design runs on older processors too"},
                {"q,quiet", "Show no progress"},
                {"verbose", "Show all warnings"}},
      .execute = execute_build,
      .after_dashes = "flags for the compiler, Verilator or GHDL"};
}

}  // namespace caper::tool::cli

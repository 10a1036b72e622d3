#pragma once

#include <string>
#include <vector>

#include "tools/lib/build/axi/choices.hpp"
#include "tools/lib/system/installation.hpp"
#include "tools/lib/system/subprocess.hpp"

namespace caper::tool::build {

/// The RTL of an AFU, as the user named it.
struct RtlDesign {
  std::vector<fs::path> files;
  std::vector<fs::path> lists;
  std::vector<fs::path> include_directories;
  Arguments defines;  ///< NAME or NAME=VALUE.
  Arguments verilator_flags;
  std::string top;       ///< Empty to find it.
  Arguments parameters;  ///< Of the top module, as NAME=VALUE, each name once.
  Choices choices;
  fs::path choices_file;
  fs::path kernel_file;
  std::map<fs::path, std::string> libraries;  ///< Those that were named, by a file's real path.
  bool is_portable = false;                   ///< The module must run on older processors too.
};

bool is_rtl_file(const fs::path& path);
bool is_vhdl_file(const fs::path& path);
bool is_cpp_file(const fs::path& path);
bool is_c_or_header(const fs::path& path);
bool is_file_list(const fs::path& path);

/// RTL, a TOML file of choices or a kernel.xml.
void add_file(RtlDesign& design, const fs::path& file);
void add_include_directory(RtlDesign& design, const fs::path& directory);
void add_define(RtlDesign& design, const std::string& define);
/// Replaces an earlier value.
void add_parameter(RtlDesign& design, const std::string& parameter);
/// Comes before any other choice, so that flags outweigh it.
void add_choices_file(RtlDesign& design, const fs::path& file);

/// The design's choices, with what its kernel.xml or else the HLS modules among `files` add.
Choices complete_choices(const RtlDesign& design, const std::vector<fs::path>& files);

/// Adds what a simulator's command line would mean: files, -f, -F, -v, -y, -I, +incdir+, -D,
/// +define+, -G and --top-module. Other flags are kept for Verilator.
void add_simulator_arguments(RtlDesign& design, const Arguments& arguments);

/// Adds a file that holds such arguments.
void add_file_list(RtlDesign& design, const fs::path& list);

}  // namespace caper::tool::build

#include "build/verilator.hpp"

#include <algorithm>
#include <optional>

#include "build/cache.hpp"
#include "build/diagnostics.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

constexpr std::string_view kOldestVersion = "5.006";

/// Verilator takes a name that starts like a flag for one, and replaces $NAME in any name.
std::string as_argument(const fs::path& path) {
  const std::string name = path.string();
  if (name.find_first_of("$\"\n") != std::string::npos) {
    refuse("Verilator can't take a path with $, a quote or a line break in it: {}", name);
  }
  return name.starts_with('-') || name.starts_with('+') ? "./" + name : name;
}

}  // namespace

Verilator::Verilator(std::string program) : program_(std::move(program)) {
  const Arguments words = split_at_spaces(run_command({program_, "--version"}).output);
  if (words.size() < 2 || words[0] != "Verilator") refuse("{} is not Verilator", program_);
  version_ = words[1];
  if (version_ < kOldestVersion) {
    refuse("{} is version {}; Caper needs {} or later", program_, version_, kOldestVersion);
  }
}

fs::path Verilator::include_directory() const {
  const std::string root = run_command({program_, "--getenv", "VERILATOR_ROOT"}).output;
  fs::path directory = fs::path(root.substr(0, root.find('\n'))) / "include";
  if (!fs::exists(directory / "verilated.h")) {
    refuse("Verilator's headers are not in {}; check VERILATOR_ROOT", directory.string());
  }
  return directory;
}

std::string Verilator::preprocess(const Design& design, const Sources& sources) const {
  Arguments command{program_, "-E", "-Wno-fatal"};
  for (const fs::path& directory : sources.search_path) {
    command.push_back("-I" + as_argument(directory));
  }
  for (const std::string& define : design.defines) command.push_back("-D" + define);
  append(command, design.verilator_flags);

  std::optional<ScratchDirectory> copies;
  for (const fs::path& file : sources.files) {
    std::string argument = as_argument(file);
    // Verilator reads neither UTF-16 nor lone carriage returns, so it gets a clean copy.
    std::string text = read_text(file);
    const bool old_mac =
        text.find('\n') == std::string::npos && text.find('\r') != std::string::npos;
    if (old_mac || text.size() != fs::file_size(file)) {
      if (old_mac) std::ranges::replace(text, '\r', '\n');
      if (!copies) copies.emplace();
      const fs::path copy =
          copies->path() / (std::to_string(command.size()) + file.extension().string());
      write_file(copy, fmt::format("`line 1 \"{}\" 0\n{}", argument, text));
      argument = copy.string();
    }
    command.push_back(argument);
  }

  Outcome outcome = run_command(command);
  if (!outcome.ok) refuse_design(outcome.errors, version_);
  if (copies) {
    // Its name differs each time, and would make an unchanged design look changed.
    const std::string name = copies->path().string();
    for (std::size_t at = 0; (at = outcome.output.find(name, at)) != std::string::npos;) {
      outcome.output.replace(at, name.size(), name.size(), '_');
    }
  }
  return std::move(outcome.output);
}

std::string Verilator::verilate(const Recipe& recipe, bool waves, const fs::path& directory) const {
  const fs::path source = directory / "design.sv";
  write_file(source, recipe.source);
  Arguments command{program_, "--cc", "--prefix", kClassName, "--top-module", recipe.top};
  append(command, {"--Mdir", as_argument(directory), "-O3", "--assert", "--no-timing"});
  append(command, {"--timescale", "1ns/1ps"});
  // Other people's style is no reason to stop. ENUMVALUE is an error here, a warning elsewhere.
  append(command, {"-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-ENUMVALUE"});
  if (waves) append(command, {"--trace-fst", "--trace-structs"});
  append(command, recipe.flags);
  command.push_back(source.string());

  const Outcome outcome = run_command(command);
  if (!outcome.ok) refuse_design(outcome.errors, version_);
  return outcome.errors;
}

}  // namespace caper::tool

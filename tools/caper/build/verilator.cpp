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

/// Read again as one file, marks that enter a file would make each seem included by the one before.
/// Those that name `scratch` go, since its name differs each time and the design has not changed.
std::string with_plain_line_marks(std::string_view text, const std::string& scratch) {
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    const bool is_mark = line.starts_with("`line ");
    if (is_mark && !scratch.empty() && line.find(scratch) != std::string_view::npos) continue;
    plain += line;
    if (is_mark) plain.back() = '0';
    plain += '\n';
  }
  return plain;
}

}  // namespace

Arguments standard_verilator_flags() {
  Arguments flags{"-O3", "--assert", "--no-timing", "--timescale", "1ns/1ps"};
  // Other people's style is no reason to stop. ENUMVALUE is an error here, a warning elsewhere.
  append(flags, {"-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-ENUMVALUE"});
  // Delays are ignored, which can change behaviour.
  append(flags, {"-Wwarn-ASSIGNDLY", "-Wwarn-STMTDLY"});
  return flags;
}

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

  const Outcome outcome = run_command(command);
  if (!outcome.ok) refuse_design(outcome.errors, version_);
  return with_plain_line_marks(outcome.output, copies ? copies->path().string() : "");
}

std::string Verilator::verilate(const Recipe& recipe, bool waves, const fs::path& directory) const {
  const fs::path source = directory / "design.sv";
  write_file(source, recipe.source);
  Arguments command{program_, "--cc", "--prefix", kClassName, "--top-module", recipe.top};
  append(command, {"--Mdir", as_argument(directory)});
  append(command, standard_verilator_flags());
  if (waves) append(command, {"--trace-fst", "--trace-structs"});
  append(command, recipe.flags);
  command.push_back(source.string());

  const Outcome outcome = run_command(command);
  if (!outcome.ok) refuse_design(outcome.errors, version_);
  return outcome.errors;
}

}  // namespace caper::tool

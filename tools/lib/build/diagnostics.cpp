#include "tools/lib/build/diagnostics.hpp"

#include <map>
#include <sstream>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"

namespace caper::tool::build {
namespace {

constexpr int kLinesShown = 40;

bool mentions(const std::string& text, const char* word) {
  return text.find(word) != std::string::npos;
}

std::string without_warnings(const std::string& log) {
  std::string errors;
  bool in_warning = false;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('%')) in_warning = line.starts_with("%Warning");
    // Verilator's own advice is to switch the error off.
    const bool advice = mentions(line, "... For error description") || mentions(line, "lint_off");
    if (!in_warning && !advice && !line.starts_with("%Error: Exiting")) errors += line + '\n';
  }
  return errors.empty() ? log : errors;
}

}  // namespace

void show_excerpt(const std::string& log) {
  std::istringstream lines(log);
  std::string line;
  for (int shown = 0; shown < kLinesShown && std::getline(lines, line); ++shown) {
    fmt::print(stderr, "{}\n", line);
  }
  if (std::getline(lines, line)) fmt::print(stderr, "...\n");
}

void refuse_design(const std::string& log, const std::string& advice_to_upgrade) {
  const std::string errors = without_warnings(log);
  show_excerpt(errors);
  if (mentions(errors, "BLKANDNBLK")) {
    refuse(
        "a variable above is assigned with both = and <=, in a way that Verilator may simulate "
        "wrongly (BLKANDNBLK); use one kind of assignment for it{}",
        advice_to_upgrade);
  }
  refuse("Verilator rejected the design{}", advice_to_upgrade);
}

void report_warnings(const std::string& log, Verbosity verbosity) {
  if (verbosity == Verbosity::Verbose) {
    fmt::print(stderr, "{}", log);
    return;
  }
  constexpr std::string_view kPrefix = "%Warning-";
  std::map<std::string, std::pair<unsigned, std::string>> kinds;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(": ");
    if (!line.starts_with(kPrefix) || colon == std::string::npos) continue;
    auto& [count, first] = kinds[line.substr(kPrefix.size(), colon - kPrefix.size())];
    if (count++ == 0) first = line.substr(colon + 2);
  }
  for (const char* harmless : {"UNOPTFLAT", "TIMESCALEMOD", "SYMRSVDWORD"}) kinds.erase(harmless);
  for (const auto& [kind, seen] : kinds) {
    say(fmt::format(
        "warning {}: {}{}", kind, seen.second,
        seen.first > 1 ? fmt::format(" (and {} more; see --verbose)", seen.first - 1) : ""));
  }
}

}  // namespace caper::tool::build

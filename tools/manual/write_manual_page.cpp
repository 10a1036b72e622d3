// Fills the outline of caper(1) in from the command's own tables: write_manual_page OUTLINE PAGE
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/command_line.hpp"
#include "cli/command_table.hpp"
#include "host/base/files.hpp"
#include "host/profile/builtin.hpp"
#include "host/profile/keys.hpp"

namespace caper::tool {
namespace {

using Option = Synopsis::Option;

/// One line of roff that prints `text`, with what is between backquotes in bold.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  bool bold = false;
  for (const char letter : text) {
    if (letter == '`') {
      bold = !bold;
      line += bold ? "\\fB" : "\\fR";
    } else if (letter == '-' || letter == '\\') {
      line += letter == '-' ? "\\-" : "\\e";
    } else if (letter == '^' || letter == '~') {
      line += letter == '^' ? "\\(ha" : "\\(ti";
    } else {
      line += letter;
    }
  }
  return line + "\n";
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) lines.emplace_back(take_line(text));
  return lines;
}

std::string entry(const std::string& term, const std::string& meaning) {
  return ".TP\n" + roff(term) + roff(meaning);
}

std::string entry(const Option& option) {
  const std::string letter = option.letter.empty() ? "" : fmt::format("`-{}`, ", option.letter);
  return entry(fmt::format("{}`--{}` {}", letter, option.name, option.value), option.help);
}

/// Whether so many commands have it, word for word, that it is best described once.
bool is_common(const Option& option) {
  return std::ranges::count_if(command_table(), [&](const Command& command) {
           return std::ranges::count(synopsis_of(command.run).options, option) > 0;
         }) >= 3;
}

std::string summary() {
  std::string text;
  for (const Command& command : command_table()) {
    text += roff(fmt::format("`caper {}` {}", command.name, command.usage)) + ".br\n";
  }
  return text;
}

std::string section(const Command& command) {
  const Synopsis synopsis = synopsis_of(command.run);
  std::string text = fmt::format(".SS caper {}\n", command.name);
  // Further forms of a command are on lines of their own, indented.
  for (const std::string& form :
       lines_of(fmt::format("caper {} {}", command.name, synopsis.usage))) {
    text += roff(fmt::format("`{}`", fmt::join(split_at_spaces(form), " "))) + ".br\n";
  }
  text += ".PP\n";
  for (const std::string& line : lines_of(synopsis.about)) {
    text += line.starts_with(' ') ? ".RS\n" + roff(line.substr(2)) + ".RE\n" : roff(line);
  }
  Arguments common;
  for (const Option& option : synopsis.options) {
    if (is_common(option)) {
      common.push_back(fmt::format("`--{}`", option.name));
    } else {
      text += entry(option);
    }
  }
  if (common.empty()) return text;
  return text + ".PP\n" + roff(fmt::format("Common options: {}.", fmt::join(common, ", ")));
}

std::map<std::string, std::string> parts() {
  std::map<std::string, std::string> text{{"%SYNOPSIS%", summary()}};
  std::vector<Option> described;
  for (const Command& command : command_table()) {
    text["%COMMANDS%"] += section(command);
    for (const Option& option : synopsis_of(command.run).options) {
      if (!is_common(option) || std::ranges::count(described, option) > 0) continue;
      described.push_back(option);
      text["%COMMON OPTIONS%"] += entry(option);
    }
  }
  for (const profile::BuiltinProfile& profile : profile::builtin_profiles()) {
    text["%PROFILES%"] += entry(fmt::format("`{}`", profile.name), profile.about);
  }
  for (const Key& key : profile::profile_keys()) {
    text["%KEYS%"] += entry(fmt::format("`{}`", key.name), key.meaning);
  }
  return text;
}

std::string fill_in(const std::string& outline) {
  const auto text = parts();
  std::string page;
  for (const std::string& line : lines_of(outline)) {
    page += line.starts_with('%') ? text.at(line) : line + "\n";
  }
  return page;
}

}  // namespace
}  // namespace caper::tool

int main(int argc, char** argv) try {
  using namespace caper::tool;
  if (argc != 3) throw std::invalid_argument("give the outline, and the page to write");
  write_file(argv[2], fill_in(read_file(argv[1])));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "write_manual_page: %s\n", error.what());
  return 1;
}

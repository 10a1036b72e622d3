#include "tools/caper/manual_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tools/caper/command_line.hpp"

#include "host/base/files.hpp"
#include "host/profile/builtin.hpp"
#include "host/profile/keys.hpp"

namespace caper::tool::cli {
namespace {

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

std::string entry(const std::string& term, std::string_view meaning) {
  return ".TP\n" + roff(term) + roff(meaning);
}

std::string entry(const Flag& flag) {
  const std::string letter = flag.letter().empty() ? "" : fmt::format("`-{}`, ", flag.letter());
  return entry(fmt::format("{}`--{}` {}", letter, flag.name(), flag.value), flag.help);
}

/// Whether so many commands have it, word for word, that it is best described once.
bool is_common(const Flag& flag) {
  return std::ranges::count_if(command_table(), [&](const Command& command) {
           return std::ranges::count(command.flags, flag) > 0;
         }) >= 3;
}

std::string summary() {
  std::string text;
  for (const Command& command : command_table()) {
    text += roff(fmt::format("`caper {}` {}", command.name, command.short_usage)) + ".br\n";
  }
  return text;
}

std::string section(const Command& command) {
  std::string text = fmt::format(".SS caper {}\n", command.name);
  // Further forms of a command are on lines of their own, indented.
  for (const std::string& form :
       lines_of(fmt::format("caper {} {}", command.name, command.usage))) {
    text += roff(fmt::format("`{}`", fmt::join(split_at_spaces(form), " "))) + ".br\n";
  }
  text += ".PP\n";
  for (const std::string& line : lines_of(command.about)) {
    text += line.starts_with(' ') ? ".RS\n" + roff(line.substr(2)) + ".RE\n" : roff(line);
  }
  Arguments common;
  for (const Flag& flag : command.flags) {
    if (is_common(flag)) {
      common.push_back(fmt::format("`--{}`", flag.name()));
    } else {
      text += entry(flag);
    }
  }
  if (common.empty()) return text;
  return text + ".PP\n" + roff(fmt::format("Common options: {}.", fmt::join(common, ", ")));
}

std::map<std::string, std::string> parts() {
  std::map<std::string, std::string> text{{"%SYNOPSIS%", summary()}};
  std::vector<Flag> described;
  for (const Command& command : command_table()) {
    text["%COMMANDS%"] += section(command);
    for (const Flag& flag : command.flags) {
      if (!is_common(flag) || std::ranges::count(described, flag) > 0) continue;
      described.push_back(flag);
      text["%COMMON OPTIONS%"] += entry(flag);
    }
  }
  for (const profile::BuiltinProfile& profile : profile::builtin_profiles()) {
    text["%PROFILES%"] += entry(fmt::format("`{}`", profile.name), profile.about);
  }
  for (const profile::Key& key : profile::profile_keys()) {
    text["%KEYS%"] += entry(fmt::format("`{}`", key.name), key.meaning);
  }
  return text;
}

}  // namespace

std::string manual_page(const std::string& outline) {
  const auto text = parts();
  std::string page;
  for (const std::string& line : lines_of(outline)) {
    page += line.starts_with('%') ? text.at(line) : line + "\n";
  }
  return page;
}

}  // namespace caper::tool::cli

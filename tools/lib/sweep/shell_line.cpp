#include "tools/lib/sweep/shell_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

namespace caper::tool::sweep {
namespace {

bool needs_no_quotes(unsigned char letter) {
  constexpr std::string_view kHarmless = "_-+.,/:=@";
  return std::isalnum(letter) != 0 || std::ranges::count(kHarmless, letter) != 0;
}

std::string shell_word(const std::string& word) {
  if (word.empty()) return "''";
  // zsh expands a leading =.
  if (word[0] != '=' && std::ranges::all_of(word, needs_no_quotes)) return word;
  const bool keeps_high_bytes = is_utf8(word);
  std::string written;
  bool in_quotes = false;
  for (const unsigned char letter : word) {
    const bool printable = letter >= 0x80 ? keeps_high_bytes : std::isprint(letter) != 0;
    const bool literal = printable && letter != '\'';
    if (literal != in_quotes) written += '\'';
    in_quotes = literal;
    if (literal) {
      written += static_cast<char>(letter);
    } else if (letter == '\'') {
      written += "\\'";
    } else if (letter == '\n') {
      written += "\"${newline%.}\"";
    } else {
      written += fmt::format(R"x("$(printf '\{:03o}')")x", letter);
    }
  }
  return in_quotes ? written + '\'' : written;
}

}  // namespace

std::string shell_line(const std::vector<Arguments>& commands) {
  Arguments parts;
  bool has_newline = false;
  for (Arguments words : commands) {
    for (std::string& word : words) {
      has_newline |= word.find('\n') != std::string::npos;
      word = shell_word(word);
    }
    parts.push_back(fmt::format("{}", fmt::join(words, " ")));
  }
  // dash has no $'\n', and a substitution drops a line feed that nothing follows.
  if (has_newline) parts.insert(parts.begin(), R"(newline=$(printf '\n.'))");
  return fmt::format("{}", fmt::join(parts, " && "));
}

bool is_utf8(const std::string& text) {
  try {
    return !nlohmann::json(text).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

}  // namespace caper::tool::sweep

#include "tools/lib/build/cpp/await_forms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "tools/lib/build/token_list.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::build {
namespace {

bool in_cpp_word(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter >= 0x80;
}

/// Enough of C++'s tokens to find operators and brackets.
class CppLexer {
 public:
  explicit CppLexer(std::string_view source) : rest_(source) {}

  /// Empty at the end.
  std::string_view next() {
    skip_blanks();
    if (rest_.empty()) return {};
    const std::string_view token = rest_.substr(0, token_length());
    line_ += static_cast<std::size_t>(std::ranges::count(token, '\n'));
    rest_.remove_prefix(token.size());
    return token;
  }

  [[nodiscard]] std::string_view file() const { return file_; }
  [[nodiscard]] std::size_t line() const { return line_; }

 private:
  void skip_blanks() {
    while (!rest_.empty() &&
           (rest_[0] == '#' || std::isspace(static_cast<unsigned char>(rest_[0])) != 0)) {
      if (rest_[0] != '#') {
        line_ += rest_[0] == '\n';
        rest_.remove_prefix(1);
        continue;
      }
      const std::string_view directive = take_line(rest_);
      const std::size_t quote = directive.find('"');
      ++line_;
      if (directive.starts_with("# ") && quote != std::string_view::npos) {
        std::from_chars(directive.begin() + 2, directive.end(), line_);
        file_ = directive.substr(quote + 1, directive.rfind('"') - quote - 1);
      }
    }
  }

  [[nodiscard]] std::size_t token_length() const {
    std::size_t end = 1;
    if (rest_[0] == '"' || rest_[0] == '\'') {
      while (end < rest_.size() && rest_[end] != rest_[0]) end += rest_[end] == '\\' ? 2U : 1U;
      return end + 1;
    }
    if (!in_cpp_word(static_cast<unsigned char>(rest_[0]))) {
      const std::string_view two = rest_.substr(0, 2);
      const bool ends_in_equals =
          two.ends_with('=') && std::string_view("=!<>").find(two[0]) != std::string_view::npos;
      return ends_in_equals || two == "&&" || two == "||" || two == "::" ? 2 : 1;
    }
    const bool number = std::isdigit(static_cast<unsigned char>(rest_[0])) != 0;
    while (end < rest_.size() &&
           (in_cpp_word(static_cast<unsigned char>(rest_[end])) || (number && rest_[end] == '\'')))
      ++end;
    if (rest_[end - 1] != 'R' || !rest_.substr(end).starts_with('"')) return end;
    const std::string closing =
        fmt::format("){}\"", rest_.substr(end + 1, rest_.find('(', end) - end - 1));
    return std::min(rest_.find(closing, end), rest_.size()) + closing.size();
  }

  std::string_view rest_;
  std::string_view file_;
  std::size_t line_ = 1;
};

TokenList tokens_of(std::string_view source) {
  TokenList tokens;
  CppLexer lexer(source);
  for (std::string_view token; !(token = lexer.next()).empty();)
    tokens.add(token, lexer.file(), lexer.line());
  return tokens;
}

/// What has come before, between one pair of brackets.
struct Level {
  bool inside_branch = false;  ///< The brackets themselves are.
  bool after_question = false;
  bool after_logic = false;

  [[nodiscard]] bool conditional() const { return inside_branch || after_question || after_logic; }
};

}  // namespace

std::vector<std::string> conditional_awaits(std::string_view source) {
  std::vector<std::string> locations;
  std::vector<Level> levels(1);
  CppLexer tokens(source);
  for (std::string_view before, token; !(token = tokens.next()).empty(); before = token) {
    Level& level = levels.back();
    if (token == "(" || token == "[" || token == "{") {
      // A brace may begin a lambda's body, which is a coroutine of its own.
      levels.push_back({.inside_branch = token != "{" && level.conditional()});
    } else if (token == ")" || token == "]" || token == "}") {
      if (levels.size() > 1) levels.pop_back();
    } else if (token == ";" || token == ",") {
      level.after_question = level.after_logic = false;
    } else if (token == "=" || token == ":" || (token == ">" && before == "&&")) {
      level.after_logic = false;  // It was a reference, as in `auto&& x =`.
    } else if (token == "&&" || token == "||" || token == "and" || token == "or") {
      level.after_logic = true;
    } else if (token == "?") {
      level.after_question = true;
    } else if (token == "co_await" && level.conditional()) {
      locations.push_back(fmt::format("{}:{}", tokens.file(), tokens.line()));
    }
  }
  return locations;
}

std::vector<std::string> continues_before_awaits(std::string_view source) {
  std::vector<std::string> locations;
  const TokenList text = tokens_of(source);
  for (std::size_t loop = 0; loop < text.size(); ++loop) {
    if (text[loop] != "do") continue;
    const std::size_t end = text.after(loop + 1);
    if (text[end] != "while" || !text.has("co_await", end, text.after(end + 1))) continue;
    for (std::size_t at = loop + 2; at < end; ++at) {
      if (text[at] == "continue") locations.push_back(text.location(at));
      // Past an inner loop's braces.
      if (is_one_of(text[at], {"for", "while"}) && text[text.after(at + 1)] == "{")
        at = text.after(text.after(at + 1)) - 1;
    }
  }
  return locations;
}

std::vector<std::string> tasks_of_temporary_lambdas(std::string_view source) {
  std::vector<std::string> locations;
  const TokenList text = tokens_of(source);
  std::size_t awaited_until = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // Its temporaries live to the end of the statement, though not those of a lambda's body in it.
    if (text[at] == "co_await") {
      for (awaited_until = at; awaited_until < text.size() && text[awaited_until] != ";";)
        awaited_until = text.after(awaited_until);
    }
    if (text[at] != "[" || is_one_of(text[at + 1], {"]", "["}) || at < awaited_until ||
        !is_one_of(text[at - 1], {"=", "(", ",", "{", "return", "?", ":"})) {
      continue;
    }
    std::size_t body = text.after(at);
    while (!is_one_of(text[body], {"{", ";", ")", ""})) body = text.after(body);
    const std::size_t end = text.after(body);
    if (text[body] == "{" && text[end] == "(" && text.has("Task", text.after(at), body) &&
        text.has("co_await", body, end)) {
      locations.push_back(text.location(at));
    }
  }
  return locations;
}

}  // namespace caper::tool::build

#include "build/conditional_awaits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "build/cache.hpp"
#include "build/compiler.hpp"

namespace caper::tool {
namespace {

constexpr const char* kProbe = R"(#include <coroutine>
int awaits = 0;
struct Yes : std::suspend_never {
  bool await_ready() { return ++awaits; }
  bool await_resume() { return true; }
};
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(bool) {}
    void unhandled_exception() {}
  };
};
Task probe(bool no) {
  int sum = 0;
  sum += no ? co_await Yes() : 0;
  if (no && co_await Yes() && no) ++sum;
  while (no && co_await Yes()) break;
  co_return !no || co_await Yes();
}
int main() {
  probe(false);
  return awaits;
}
)";

bool in_cpp_word(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter >= 0x80;
}

/// Enough of C++'s tokens to find operators and brackets.
class CppTokens {
 public:
  explicit CppTokens(std::string_view source) : rest_(source) {}

  /// Empty at the end.
  std::string_view next() {
    skip_blanks();
    if (rest_.empty()) return {};
    const std::string_view token = rest_.substr(0, token_length());
    line_ += static_cast<std::size_t>(std::ranges::count(token, '\n'));
    rest_.remove_prefix(token.size());
    return token;
  }

  [[nodiscard]] std::string place() const { return fmt::format("{}:{}", file_, line_); }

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

/// What has come before, between one pair of brackets.
struct Level {
  bool inside_branch = false;  ///< The brackets themselves are.
  bool after_question = false;
  bool after_logic = false;

  [[nodiscard]] bool conditional() const { return inside_branch || after_question || after_logic; }
};

}  // namespace

std::vector<std::string> conditional_awaits(std::string_view source) {
  std::vector<std::string> places;
  std::vector<Level> levels(1);
  CppTokens tokens(source);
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
      places.push_back(tokens.place());
    }
  }
  return places;
}

bool compiler_breaks_conditional_awaits() {
  const fs::path verdict =
      cache_directory("modules") / (content_hash(compiler_identity() + kProbe) + ".probe");
  if (!fs::exists(verdict)) {
    const ScratchDirectory scratch;
    const std::string program = scratch.path() / "probe";
    write_file(program + ".cpp", kProbe);
    Arguments command = compiler();
    append(command, {"-std=c++20", "-o", program, program + ".cpp"});
    replace_file(verdict, run_command(command).ok && run_command({program}).ok ? "right" : "wrong");
  }
  return read_file(verdict) != "right";
}

}  // namespace caper::tool

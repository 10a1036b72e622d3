#include "tools/lib/build/file_list.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "host/base/refusal.hpp"

namespace caper::tool::build {
namespace {

class Splitter {
 public:
  Splitter(std::string_view text, const std::string& name) : rest_(text), name_(name) {}

  std::vector<ListWord> words() {
    std::vector<ListWord> words;
    for (skip_blanks(); !rest_.empty(); skip_blanks()) {
      const unsigned line = line_;
      words.push_back({word(), line});
    }
    return words;
  }

 private:
  [[nodiscard]] std::size_t blank_length() const {
    if (rest_.starts_with("\\\n") || rest_.starts_with("\\\r")) return 1;
    if (rest_.starts_with("\xC2\xA0")) return 2;  // A no-break space, pasted from a web page.
    return std::isspace(static_cast<unsigned char>(rest_.front())) != 0 ? 1 : 0;
  }

  void skip(std::size_t count) {
    count = std::min(count, rest_.size());
    line_ += static_cast<unsigned>(std::ranges::count(rest_.substr(0, count), '\n'));
    rest_.remove_prefix(count);
  }

  void skip_blanks() {
    while (!rest_.empty()) {
      if (rest_.starts_with("//") || rest_.starts_with('#')) {
        skip(rest_.find_first_of("\r\n"));
      } else if (rest_.starts_with("/*")) {
        skip(closing("*/", 2, "comment") + 2);
      } else if (const std::size_t blank = blank_length(); blank != 0) {
        skip(blank);
      } else {
        return;
      }
    }
  }

  std::size_t closing(std::string_view mark, std::size_t from, const char* what) const {
    const std::size_t end = rest_.find(mark, from);
    if (end == std::string_view::npos) refuse("{}:{}: this {} is never closed", name_, line_, what);
    return end;
  }

  std::string word() {
    std::string word;
    // An apostrophe quotes only a whole word, since 8'hFF is a number.
    char quote = rest_.front() == '\'' ? '\'' : '\0';
    if (quote != '\0') skip(1);
    while (!rest_.empty() && (quote != '\0' ? rest_.front() != '\n' : blank_length() == 0)) {
      const char next = rest_.front();
      if (next == '$' && quote != '\'') {
        word += variable();
        continue;
      }
      if (next == quote) {
        quote = '\0';
      } else if (next == '"' && quote == '\0') {
        quote = next;
      } else if (rest_.starts_with("\\\"")) {
        word += '"';
        skip(1);
      } else {
        word += next;
      }
      skip(1);
    }
    if (quote != '\0') refuse("{}:{}: this quote is never closed", name_, line_);
    return word;
  }

  std::string variable() {
    std::size_t first = 1;
    std::size_t end = 1;
    if (rest_.starts_with("${") || rest_.starts_with("$(")) {
      first = 2;
      end = closing(rest_[1] == '{' ? "}" : ")", 2, "variable");
    } else {
      while (end < rest_.size() &&
             (std::isalnum(static_cast<unsigned char>(rest_[end])) != 0 || rest_[end] == '_')) {
        ++end;
      }
    }
    const std::string variable(rest_.substr(first, end - first));
    const char* value = variable.empty() ? "$" : std::getenv(variable.c_str());
    if (value == nullptr) {
      refuse("{}:{}: the environment variable {} is not set", name_, line_, variable);
    }
    skip(end + first - 1);
    return value;
  }

  std::string_view rest_;
  const std::string& name_;
  unsigned line_ = 1;
};

}  // namespace

std::vector<ListWord> split_list(std::string_view text, const std::string& name) {
  return Splitter(text, name).words();
}

}  // namespace caper::tool::build

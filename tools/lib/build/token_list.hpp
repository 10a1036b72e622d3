#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace caper::tool::build {

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

/// The tokens of C++ or Verilog, by their index, with their brackets paired.
class TokenList {
 public:
  void add(std::string_view text, std::string_view in_file, std::size_t line) {
    const std::size_t at = size();
    tokens_.push_back({text, in_file, line, at});
    if (is_one_of(text, {"(", "[", "{"})) open_.push_back(at);
    if (is_one_of(text, {")", "]", "}"}) && !open_.empty()) {
      tokens_[at].partner = open_.back();
      tokens_[open_.back()].partner = at;
      open_.pop_back();
    }
  }

  [[nodiscard]] std::size_t size() const { return tokens_.size(); }
  /// Empty beyond either end.
  std::string_view operator[](std::size_t at) const { return at < size() ? tokens_[at].text : ""; }
  [[nodiscard]] std::string_view file(std::size_t at) const { return tokens_[at].file; }
  /// FILE:LINE
  [[nodiscard]] std::string location(std::size_t at) const {
    return fmt::format("{}:{}", tokens_[at].file, tokens_[at].line);
  }
  /// The other bracket of a pair, and for any other token, itself.
  [[nodiscard]] std::size_t partner(std::size_t at) const {
    return at < size() ? tokens_[at].partner : at;
  }
  /// The next token, or the one after the brackets that this one opens.
  [[nodiscard]] std::size_t after(std::size_t at) const { return std::max(at, partner(at)) + 1; }
  [[nodiscard]] bool has(std::string_view token, std::size_t first, std::size_t end) const {
    while (first < end && (*this)[first] != token) ++first;
    return first < end;
  }

 private:
  struct Token {
    std::string_view text;
    std::string_view file;
    std::size_t line;
    std::size_t partner;
  };

  std::vector<Token> tokens_;
  std::vector<std::size_t> open_;
};

}  // namespace caper::tool::build

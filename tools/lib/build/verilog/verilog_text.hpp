// Verilog as tokens. That is enough to order files and to make small edits; Verilator parses it.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace caper::tool::build {

bool is_identifier(std::string_view token);
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);

/// Words, `directives, "strings", ::, <= and single marks. Empty at the end.
class VerilogLexer {
 public:
  explicit VerilogLexer(std::string_view text) : rest_(text) {}

  std::string_view next();
  /// Gives what it skips.
  std::string_view skip_line() { return skip_past("\n", 0); }

 private:
  std::string_view skip_past(std::string_view mark, std::size_t from);
  void skip_blanks();
  [[nodiscard]] std::size_t length() const;

  std::string_view rest_;
};

/// Preprocessed source, with edits that leave each token on its line. Tokens go by their index.
class VerilogText {
 public:
  explicit VerilogText(std::string_view source);

  [[nodiscard]] std::size_t size() const { return tokens_.size(); }
  /// Empty beyond either end.
  std::string_view operator[](std::size_t at) const { return at < size() ? tokens_[at].text : ""; }
  [[nodiscard]] std::string_view file(std::size_t at) const { return tokens_[at].file; }
  /// FILE:LINE
  [[nodiscard]] std::string location(std::size_t at) const;
  /// Those from `first` to before `end`, on one line.
  [[nodiscard]] std::string between(std::size_t first, std::size_t end) const;

  /// The other bracket of a pair, and for any other token, itself.
  [[nodiscard]] std::size_t partner(std::size_t at) const {
    return at < size() ? tokens_[at].partner : at;
  }
  /// The first of `marks` from `at` on that is in no inner brackets, or the closing bracket, or
  /// size().
  [[nodiscard]] std::size_t find(std::size_t at,
                                 std::initializer_list<std::string_view> marks) const;
  /// Where the target begins, of the assignment whose operator is at `at`.
  [[nodiscard]] std::size_t start_of_target(std::size_t at) const;

  void insert_before(std::size_t at, const std::string& text) { edits_[at].before += text; }
  void insert_after(std::size_t at, const std::string& text) { edits_[at].after.insert(0, text); }
  [[nodiscard]] std::string edited() const;
  void replace(std::size_t at, const std::string& text);

 private:
  struct Token {
    std::string_view text;
    std::string_view file;
    std::size_t line;
    std::size_t partner;
  };
  struct Edit {
    std::string before;
    std::string after;
    bool is_removed = false;
  };

  std::string_view source_;
  std::vector<Token> tokens_;
  std::map<std::size_t, Edit> edits_;
};

}  // namespace caper::tool::build

// Verilog as tokens. That is enough to order files and to make small edits; Verilator parses it.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "tools/lib/build/token_list.hpp"

namespace caper::tool::build {

bool is_identifier(std::string_view token);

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

/// Preprocessed source, with edits that leave each token on its line.
class VerilogText : public TokenList {
 public:
  explicit VerilogText(std::string_view source);

  /// Those from `first` to before `end`, on one line.
  [[nodiscard]] std::string between(std::size_t first, std::size_t end) const;

  /// The first of `marks` from `at` on that is in no inner brackets, or the closing bracket, or
  /// size().
  [[nodiscard]] std::size_t find(std::size_t at,
                                 std::initializer_list<std::string_view> marks) const;
  /// Where the target begins, of the assignment whose operator is at `at`.
  [[nodiscard]] std::size_t start_of_target(std::size_t at) const;

  void insert_before(std::size_t at, const std::string& text) { edits_[at].before += text; }
  void insert_after(std::size_t at, const std::string& text) { edits_[at].after.insert(0, text); }
  /// Makes one block of the assignment whose operator is at `at`, and of statements around it.
  void wrap_assignment(std::size_t at, const std::string& before, const std::string& after);
  [[nodiscard]] std::string edited() const;
  void replace(std::size_t at, const std::string& text);

 private:
  struct Edit {
    std::string before;
    std::string after;
    bool is_removed = false;
  };

  std::string_view source_;
  std::map<std::size_t, Edit> edits_;
};

}  // namespace caper::tool::build

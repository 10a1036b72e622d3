// The tree that Verilator dumps after a pass. Unlike its XML and JSON, old and new releases both
// have it.
#pragma once

#include <cstdlib>
#include <string_view>
#include <vector>

namespace caper::tool::build {

/// Such as `1:2:2: VARREF 0x5a {c7ao} @dt=0x4c@(G/w1)  n [RV] <- VARSCOPE 0x4d ...`, at depth 3,
/// from line 7. Its children follow it.
struct TreeLine {
  std::string_view kind;
  std::string_view text;
  std::size_t end;  ///< Of its descendants.
  char slot;        ///< Which of its parent's lists of children it is in.

  [[nodiscard]] bool has(std::string_view part) const { return text.find(part) != text.npos; }
  /// The first number after the last `mark`.
  [[nodiscard]] std::size_t number(std::string_view mark, int base = 10) const {
    const std::size_t digit = text.find_first_of(base == 10 ? "0123456789" : "0123456789abcdef",
                                                 text.rfind(mark) + mark.size());
    return digit == text.npos ? 0 : std::strtoull(&text[digit], nullptr, base);
  }
  /// The address after the first `mark`, or 0.
  [[nodiscard]] std::size_t address(std::string_view mark = " ") const {
    const std::size_t at = text.find(mark);
    return at == text.npos ? 0 : std::strtoull(text.data() + at + mark.size(), nullptr, 16);
  }
  [[nodiscard]] std::string_view name() const {
    const std::string_view rest = text.substr(std::min(text.find("  "), text.size() - 2) + 2);
    return rest.substr(0, rest.find(' '));
  }
};

/// Empty if the dump is cut short.
std::vector<TreeLine> read_tree(std::string_view dump);

}  // namespace caper::tool::build

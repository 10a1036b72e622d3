// Redis's patterns. fnmatch can't take the NUL bytes that keys may have.
#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

namespace kv_server {

/// Matching takes up to its length times the text's.
inline constexpr std::size_t kLongestPattern = 256;

/// Whether the pattern's first item, which is not a star, takes this byte. Removes that item.
inline bool take_item(std::string_view& pattern, char byte) {
  const auto take = [&pattern] { return std::exchange(pattern, pattern.substr(1))[0]; };
  const char first = take();
  if (first == '?') return true;
  if (first != '[') return byte == (first == '\\' && !pattern.empty() ? take() : first);

  const bool negated = pattern.starts_with('^');
  if (negated) take();
  bool listed = false;
  while (!pattern.empty()) {
    const char item = take();
    if (item == ']') break;
    if (item == '\\' && !pattern.empty()) {
      listed |= take() == byte;
    } else if (pattern.size() >= 2 && pattern[0] == '-') {
      take();
      const char other = take();
      listed |= byte >= std::min(item, other) && byte <= std::max(item, other);
    } else {
      listed |= item == byte;
    }
  }
  return listed != negated;
}

inline bool matches(std::string_view pattern, std::string_view text) {
  // Only the last star ever has to take more.
  bool has_star = false;
  std::string_view after_star;
  std::string_view star_reach;
  for (;;) {
    if (pattern.starts_with('*')) {
      has_star = true;
      after_star = pattern = pattern.substr(1);
      star_reach = text;
    } else if (text.empty()) {
      return pattern.empty();
    } else if (!pattern.empty() && take_item(pattern, text[0])) {
      text.remove_prefix(1);
    } else if (has_star) {
      pattern = after_star;
      text = star_reach = star_reach.substr(1);
    } else {
      return false;
    }
  }
}

}  // namespace kv_server

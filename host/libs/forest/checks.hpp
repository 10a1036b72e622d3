#pragma once

#include <fmt/format.h>

#include "host/base/refusal.hpp"

namespace caper::forest::detail {

/// Puts `place` before the cause of any refusal.
template <typename Work>
void within(std::string_view place, std::int64_t number, Work work) try {
  work();
} catch (const std::runtime_error& refusal) {
  refuse("{} {}: {}", place, number, refusal.what());
}

/// A file's own words, short and printable enough for a message.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown(text.substr(0, kLongest));
  for (char& letter : shown) {
    if (letter < ' ' || letter > '~') letter = '?';
  }
  return fmt::format("'{}{}'", shown, text.size() > kLongest ? "..." : "");
}

/// Gives `value` if it is from `least` to `most`.
inline std::uint32_t bounded(std::string_view what, std::int64_t value, std::int64_t least,
                             std::int64_t most) {
  if (value < least || value > most) {
    refuse("{} is {}, but must be from {} to {}", what, value, least, most);
  }
  return static_cast<std::uint32_t>(value);
}

inline void require_length(std::string_view what, std::size_t length, std::size_t wanted) {
  if (length != wanted) refuse("{} has {} values, but should have {}", what, length, wanted);
}

}  // namespace caper::forest::detail

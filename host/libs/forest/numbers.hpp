// Numbers in text, whatever the program's locale.
#pragma once

#include <charconv>
#include <vector>

#include "host/libs/forest/checks.hpp"

namespace caper::forest::detail {

template <typename Number>
Number number_in(std::string_view what, std::string_view word) {
  Number value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) {
    refuse("{} has {}, which is not a valid number there", what, excerpt(word));
  }
  return value;
}

/// Removes the first word from `text`, and gives it. It is empty at the end.
inline std::string_view take_word(std::string_view& text, std::string_view separators = " \t") {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(separators)));
  const std::string_view word = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(word.size());
  return word;
}

template <typename Number>
std::vector<Number> numbers_in(std::string_view what, std::string_view text,
                               std::string_view separators = " \t") {
  std::vector<Number> values;
  for (std::string_view word; !(word = take_word(text, separators)).empty();) {
    values.push_back(number_in<Number>(what, word));
  }
  return values;
}

}  // namespace caper::forest::detail

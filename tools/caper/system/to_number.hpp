#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace caper::tool {

/// Nothing unless all of the text is one decimal number that fits.
template <typename Number>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace caper::tool

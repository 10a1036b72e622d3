#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>

namespace caper::afu::detail {

/// Without fmt, which every module would then need.
inline std::string hex(std::uint64_t number) {
  std::array<char, 16> digits{};
  return "0x" +
         std::string(digits.begin(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr);
}

}  // namespace caper::afu::detail

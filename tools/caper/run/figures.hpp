// Numbers as people read them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace caper::tool {

inline std::string grouped_digits(std::string digits) {
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

inline std::string grouped(std::uint64_t number) { return grouped_digits(std::to_string(number)); }

inline std::string counted(std::uint64_t number, const char* one, const char* many = nullptr) {
  if (number == 1) return fmt::format("1 {}", one);
  return fmt::format("{} {}", grouped(number), many != nullptr ? many : std::string(one) + "s");
}

}  // namespace caper::tool

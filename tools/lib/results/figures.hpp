// Numbers as people read them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace caper::tool::results {

inline std::string grouped_digits(std::string digits) {
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

inline std::string grouped(std::uint64_t number) { return grouped_digits(std::to_string(number)); }

inline std::string counted(std::uint64_t number, const char* one, const char* many = nullptr) {
  if (number == 1) return fmt::format("1 {}", one);
  return fmt::format("{} {}", grouped(number), many != nullptr ? many : std::string(one) + "s");
}

inline std::string whole(double number) { return grouped_digits(fmt::format("{:.0f}", number)); }

inline std::string several(double number, const char* one, const char* plural_ending = "s") {
  const std::string digits = whole(number);
  return fmt::format("{} {}{}", digits, one, digits == "1" ? "" : plural_ending);
}

inline std::string microseconds_text(double microseconds) {
  if (microseconds < 1e3) return fmt::format("{:.2f} us", microseconds);
  if (microseconds < 1e6) return fmt::format("{:.3f} ms", microseconds / 1e3);
  return fmt::format("{:.3f} s", microseconds / 1e6);
}

inline std::string modelled_time(std::uint64_t cycles, double clock_mhz) {
  return microseconds_text(static_cast<double>(cycles) / clock_mhz);
}

inline std::string duration_text(double seconds) { return microseconds_text(seconds * 1e6); }

inline std::string percent(double share) {
  if (share > 0 && share < 0.005) return "under 1%";
  return fmt::format("{:.0f}%", 100 * std::min(share, 1.0));
}

}  // namespace caper::tool::results

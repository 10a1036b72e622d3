#pragma once

#include <array>
#include <string>
#include <string_view>

namespace caper::inline base {

/// Text for memory that another process shares, and may have scribbled on.
template <std::size_t kBytes>
struct FixedText {
  std::array<char, kBytes> bytes;

  /// Cuts what doesn't fit.
  void assign(std::string_view text) { bytes[text.copy(bytes.data(), kBytes - 1)] = '\0'; }
  [[nodiscard]] std::string str() const {
    const std::string_view all(bytes.data(), kBytes);
    return std::string(all.substr(0, all.find('\0')));
  }
};

}  // namespace caper::inline base

// What a module prints for its design, under any simulator.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace caper::rtl {

/// An AFU that prints in its final state would otherwise do so millions of times.
inline constexpr unsigned kRepeatsShown = 10;

/// Not through stdio, whose lock the program may hold while it waits for the card.
inline void write_stderr(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
    if (written <= 0) return;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
}

/// Ends a run of equal lines, and says how many of them were not shown.
inline void end_repeats(std::uint64_t& repeats) {
  if (const std::uint64_t count = std::exchange(repeats, 0); count > kRepeatsShown) {
    write_stderr("caper: the AFU printed that line " + std::to_string(count - kRepeatsShown) +
                 " more times\n");
  }
}

}  // namespace caper::rtl

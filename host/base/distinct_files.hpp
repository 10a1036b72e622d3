// Inline, like outputs.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "host/base/outputs.hpp"

namespace caper::inline base {

/// Whether both exist and are one file, by whatever path or link. Pipes count too.
inline bool is_same_file(const fs::path& one, const fs::path& other) {
  struct stat first{};
  struct stat second{};
  return ::stat(one.c_str(), &first) == 0 && ::stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/// Refuses an output that would replace an input or another output, or the file that a standard
/// stream is redirected to. An input that names no file is ignored.
inline void require_distinct_files(const std::vector<fs::path>& outputs,
                                   const std::vector<std::string>& inputs) {
  constexpr std::array kStreams{"input", "output", "error"};
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    std::error_code ignored;
    // Such as a terminal, or /dev/null.
    if (fs::is_character_file(*output, ignored)) continue;
    const std::string name = output->string();
    const bool replaces = !is_stream(*output);
    const auto is_it = [&](const fs::path& other) { return is_same_file(*output, other); };
    if (fs::is_regular_file(*output, ignored) && std::ranges::any_of(inputs, is_it)) {
      refuse("writing {} would replace an input", name);
    }
    for (std::size_t i = 0; replaces && i < kStreams.size(); ++i) {
      if (!is_it(fmt::format("/proc/self/fd/{}", i))) continue;
      refuse("writing {} would replace the file of standard {}", name, kStreams.at(i));
    }
    if (std::any_of(outputs.begin(), output, [&](const fs::path& other) {
          return is_it(other) ||
                 (replaces && !is_stream(other) && final_path(other) == final_path(*output));
        })) {
      refuse("{} is named for two files, and one would overwrite the other", name);
    }
  }
}

}  // namespace caper::inline base

#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "host/base/outputs.hpp"

namespace caper::inline base {

inline constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{256} << 20;

/// Refuses anything but a regular file of at most kMaxFileBytes.
std::string read_file(const fs::path& path);

/// A file's bytes as UTF-8 without a byte-order mark, whether it was saved as UTF-8 or UTF-16,
/// and with line feeds if its lines ended in carriage returns alone.
std::string to_text(const fs::path& path, std::string text);

inline std::string read_text(const fs::path& path) { return to_text(path, read_file(path)); }

/// Removes the first line from `text`, and gives it without its line feed.
std::string_view take_line(std::string_view& text);

/// In place, for scratch files. An output takes replace_file().
void write_file(const fs::path& path, std::string_view contents);

}  // namespace caper::inline base

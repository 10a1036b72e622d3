#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace caper::support {

namespace fs = std::filesystem;

inline constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{256} << 20;

/// Refuses anything but a regular file of at most kMaxFileBytes.
std::string read_file(const fs::path& path);

/// A file's bytes as UTF-8 without a byte-order mark, whether it was saved as UTF-8 or UTF-16,
/// and with line feeds if its lines ended in carriage returns alone.
std::string to_text(const fs::path& path, std::string text);

inline std::string read_text(const fs::path& path) { return to_text(path, read_file(path)); }

/// Removes the first line from `text`, and gives it without its line feed.
std::string_view take_line(std::string_view& text);

void write_file(const fs::path& path, std::string_view contents);

/// All of it, to an open file that a refusal calls `shown`.
void write_to(int file, const fs::path& shown, std::string_view contents);

/// A device, a pipe or a standard stream, which is written to and never replaced.
bool is_stream(const fs::path& path);

/// Readers see the old file or the new one, never a part. Links are followed, and a device or a
/// pipe is simply written to.
void replace_file(const fs::path& path, std::string_view contents);

/// Refuses now what would fail to be written later, leaving an existing file as it is.
void require_writable(const fs::path& path);

}  // namespace caper::support

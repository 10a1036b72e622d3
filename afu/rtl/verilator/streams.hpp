// The files that a module opens, for a waveform or for $fopen, live in the user's process. A module
// is linked with --wrap, so that its calls to open and close them come to the kit.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace caper::rtl {

/// Nothing if it fails, with the reason in errno.
std::optional<std::string> read_whole(const std::string& path);

/// This thread's next fopen gives these bytes, whatever its path.
void open_next_from(std::string_view contents);

/// Throws if a write has failed to any file that this thread opened.
void require_written_files();

}  // namespace caper::rtl

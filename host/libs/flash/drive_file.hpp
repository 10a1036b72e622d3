// The file behind a drive.
#pragma once

#include <filesystem>
#include <system_error>

#include "host/base/unique_fd.hpp"

namespace caper::detail {

inline std::string text_of(int error) { return std::generic_category().message(error); }

/// Creates it if there is none, and locks it. Throws OpenError, or BusyError if another has it.
UniqueFd open_exclusive(const std::filesystem::path& path);

}  // namespace caper::detail

#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace caper::tool {

/// Ends the command with one line and status 2.
template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) {
  throw std::runtime_error(fmt::format(format, std::forward<Values>(values)...));
}

}  // namespace caper::tool

#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace caper::inline base {

/// For bad input, with one line that names the cause.
template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) {
  throw std::runtime_error(fmt::format(format, std::forward<Values>(values)...));
}

}  // namespace caper::inline base

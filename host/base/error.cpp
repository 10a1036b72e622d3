#include "host/base/error.hpp"

#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace caper::inline base {

void say(std::string_view message) {
  const std::string line = "caper: " + std::string(message) + "\n";
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

std::string errno_text(int code) { return std::generic_category().message(code); }

}  // namespace caper::inline base

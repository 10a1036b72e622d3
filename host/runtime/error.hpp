#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace caper::runtime {

/// A failure with its errno value. One with a message is worth telling a person about.
class Error : public std::runtime_error {
 public:
  explicit Error(int code, const std::string& message = {})
      : std::runtime_error(message), code_(code) {}
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

/// Prints "caper: " and a line to stderr, without stdio's lock.
void say(std::string_view message);

std::string errno_text(int code);

}  // namespace caper::runtime

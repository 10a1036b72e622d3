#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace caper::inline base {

/// The exit status of a run whose simulation has failed, although its program has not.
inline constexpr int kStatusSimulationFailed = 125;

/// A failure with its errno value. One with a message is worth telling a person about.
class SystemError : public std::runtime_error {
 public:
  explicit SystemError(int code, const std::string& message = {})
      : std::runtime_error(message), code_(code) {}
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

/// Prints "caper: " and a line to stderr, without stdio's lock.
void say(std::string_view message);

/// A name may hold a line break or a terminal's control codes.
std::string on_one_line(std::string text);

inline void say_on_one_line(const std::string& message) { say(on_one_line(message)); }

std::string errno_text(int code);

}  // namespace caper::inline base

#pragma once

#include <functional>
#include <optional>
#include <string>

namespace caper::tool::launch {

/// Standard input, a line at a time as it comes, whichever line ends and encoding it was saved
/// with.
class InputLines {
 public:
  static constexpr std::size_t kLongestLine = 64 << 10;

  /// `while_waiting` is called many times a second, and may throw.
  explicit InputLines(std::function<void()> while_waiting)
      : while_waiting_(std::move(while_waiting)) {}

  /// Nothing at the end.
  std::optional<std::string> next();
  [[nodiscard]] std::size_t line_number() const { return line_number_; }

 private:
  bool read_more();
  void decode_start();

  std::function<void()> while_waiting_;
  std::string text_;
  std::size_t taken_ = 0;
  std::size_t line_number_ = 0;
  bool after_return_ = false;
  bool ended_ = false;
};

}  // namespace caper::tool::launch

// Where a thread is in an AFU's source. All of it is safe in a signal handler, even one that has
// interrupted malloc.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "host/instrument/run_block.hpp"
#include "psl_model/interface/module.hpp"

namespace caper::runtime {

/// A line of text that allocates nothing, and is cut if it grows too long.
class ShortText {
 public:
  template <typename... Values>
  void add(fmt::format_string<Values...> format, Values&&... values) {
    char* end = bytes_.data() + size_;
    end = fmt::format_to_n(end, bytes_.size() - size_, format, std::forward<Values>(values)...).out;
    size_ = static_cast<std::size_t>(end - bytes_.data());
  }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 1024> bytes_{};
  std::size_t size_ = 0;
};

/// This thread's calls in a module, and in a library of the user's that the module has called.
class CallStack {
 public:
  explicit CallStack(const psl::Module& module);

  [[nodiscard]] bool is_in_module() const { return module_.calls[0] != 0; }
  [[nodiscard]] const instrument::Calls& module_calls() const { return module_.calls; }
  /// As for describe_calls().
  void describe(ShortText& text) const;

 private:
  struct Object {
    const char* file = nullptr;
    instrument::Calls calls{};
  };

  Object module_;
  Object library_;
};

/// Adds ", at FILE:LINE" for the innermost call in the user's own source, or else ", in FUNCTION".
/// It runs addr2line, which comes with the compiler.
void describe_calls(const char* file, const instrument::Calls& calls, ShortText& text);

}  // namespace caper::runtime

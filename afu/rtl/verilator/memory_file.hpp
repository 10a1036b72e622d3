#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

namespace caper::rtl {

/// The words of a file for $readmemh or $readmemb (IEEE 1800, 21.4). Throws at what is not one.
class MemoryFile {
 public:
  MemoryFile(std::string name, const std::string& bytes, bool hex, std::size_t bits)
      : name_(std::move(name)), text_(as_ascii(bytes)), digit_bits_(hex ? 4 : 1), bits_(bits) {}

  /// Goes to the next word. False at the end.
  bool next() {
    const bool is_first = at_ == 0;
    address_.reset();
    for (word_ = take(); word_.starts_with('@'); word_ = take()) {
      const char* end = word_.data() + word_.size();
      const auto [stop, error] = std::from_chars(word_.data() + 1, end, address_.emplace(), 16);
      if (error != std::errc() || stop != end) fail(shown() + " is not an address");
    }
    if (word_.empty() && is_first) fail("it holds no word");
    if (word_.find_first_not_of(digit_bits_ == 4 ? "0123456789abcdefxz?" : "01xz?") !=
        std::string::npos) {
      fail(shown() +
           (digit_bits_ == 4 ? " is not a hexadecimal number" : " is not a binary number"));
    }
    // Zeros or a sign may pad it.
    const std::string excess = word_.substr(
        0, word_.size() - std::min(word_.size(), (bits_ + digit_bits_ - 1) / digit_bits_));
    if (excess.find_first_not_of("0xz?") != std::string::npos &&
        excess.find_first_not_of(digit_bits_ == 4 ? 'f' : '1') != std::string::npos) {
      fail(shown() + " is wider than the memory's " + std::to_string(bits_) + " bits");
    }
    return has_word();
  }

  [[nodiscard]] bool has_word() const { return !word_.empty(); }
  /// If the file gives one just before this word.
  [[nodiscard]] std::optional<std::uint64_t> address() const { return address_; }

  /// Little-endian. `unknown` gives the value of an x or a z.
  template <typename Unknown>
  void store(std::span<std::uint8_t> bytes, Unknown unknown) const {
    std::ranges::fill(bytes, 0);
    std::size_t bit = 0;
    for (auto digit = word_.rbegin(); digit != word_.rend() && bit < bits_;
         ++digit, bit += digit_bits_) {
      const std::size_t known = std::string_view("0123456789abcdef").find(*digit);
      const std::size_t value = known != std::string_view::npos ? known : unknown();
      bytes[bit / 8] |= static_cast<std::uint8_t>(
          (value & ((1U << std::min(digit_bits_, bits_ - bit)) - 1)) << bit % 8);
    }
  }

  [[noreturn]] void fail(const std::string& why) const {
    const auto before = std::string_view(text_).substr(0, at_);
    throw std::runtime_error(name_ + ":" + std::to_string(std::ranges::count(before, '\n') + 1) +
                             ": " + why);
  }

 private:
  /// From UTF-8 or UTF-16, with any line ends. Only comments may have other characters.
  static std::string as_ascii(std::string_view bytes) {
    const bool is_big = bytes.starts_with("\xFE\xFF");
    const std::size_t width = is_big || bytes.starts_with("\xFF\xFE") ? 2 : 1;
    bytes.remove_prefix(width == 2 ? 2 : bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    const bool has_line_feeds = bytes.find('\n') != std::string_view::npos;
    std::string text;
    for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
      const auto low = static_cast<unsigned char>(bytes[at + is_big]);
      const bool is_ascii = low < 0x80 && (width == 1 || bytes[at + !is_big] == 0);
      text += low == '\r' && !has_line_feeds ? '\n'
              : is_ascii && (std::isprint(low) != 0 || std::isspace(low) != 0)
                  ? static_cast<char>(std::tolower(low))
                  : '~';
    }
    return text;
  }

  void skip_blanks() {
    for (;;) {
      at_ = std::min(text_.find_first_not_of(" \t\n\r\f\v", at_), text_.size());
      const std::string_view rest = std::string_view(text_).substr(at_);
      if (rest.starts_with("//") || rest.starts_with('#')) {
        at_ = text_.find('\n', at_);
      } else if (rest.starts_with("/*")) {
        if (rest.find("*/", 2) == std::string_view::npos) fail("this comment is never closed");
        at_ += rest.find("*/", 2) + 2;
      } else {
        return;
      }
    }
  }

  /// Empty at the end.
  std::string take() {
    skip_blanks();
    const std::size_t end = std::min(text_.find_first_of(" \t\n\r\f\v/#@", at_ + 1), text_.size());
    std::string token = text_.substr(at_, end - at_);
    at_ = end;
    if (!token.starts_with('_')) std::erase(token, '_');
    return token;
  }

  [[nodiscard]] std::string shown() const { return "'" + word_.substr(0, 40) + "'"; }

  std::string name_;
  std::string text_;
  std::size_t digit_bits_;
  std::size_t bits_;
  std::size_t at_ = 0;
  std::string word_;
  std::optional<std::uint64_t> address_;
};

}  // namespace caper::rtl

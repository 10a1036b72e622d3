#include "tools/lib/launch/attach/input_lines.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "host/base/error.hpp"
#include "host/base/files.hpp"
#include "host/base/refusal.hpp"

namespace caper::tool::launch {

std::optional<std::string> InputLines::next() {
  if (line_number_++ == 0) decode_start();
  for (;;) {
    if (taken_ < text_.size() && std::exchange(after_return_, false) && text_[taken_] == '\n')
      ++taken_;
    const std::size_t end = std::min(text_.find_first_of("\r\n", taken_), text_.size());
    if (end - taken_ > kLongestLine) refuse("a line may have up to {} KiB", kLongestLine >> 10);
    if (end == text_.size() && read_more()) continue;
    if (taken_ == text_.size()) return std::nullopt;
    const std::size_t stop = std::min(text_.find_first_of("\r\n", taken_), text_.size());
    std::string line = text_.substr(taken_, stop - taken_);
    after_return_ = text_[stop] == '\r';
    taken_ = std::min(stop + 1, text_.size());
    return line;
  }
}

void InputLines::decode_start() {
  if (!read_more() || static_cast<unsigned char>(text_[0]) < 0xEF) return;
  while (text_.size() < 3 && read_more()) continue;
  if (text_.starts_with("\xEF\xBB\xBF")) {
    taken_ = 3;
    return;
  }
  // Nobody types UTF-16, so it can be read to its end.
  while (read_more()) {
    if (text_.size() > kMaxFileBytes) {
      refuse("input in UTF-16 may have up to {} MiB", kMaxFileBytes >> 20);
    }
  }
  text_ = to_text("standard input", std::move(text_));
}

bool InputLines::read_more() {
  constexpr int kPauseMs = 20;
  std::array<char, 16384> block;
  while (!ended_) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
    if (::poll(&input, 1, kPauseMs) <= 0) {
      while_waiting_();
      continue;
    }
    const ssize_t got = ::read(STDIN_FILENO, block.data(), block.size());
    ended_ = got == 0 || (got < 0 && errno == EBADF);
    if (got < 0 && !ended_ && errno != EINTR && errno != EAGAIN) {
      const int error = errno;
      ended_ = true;
      refuse("can't read standard input: {}", errno_text(error));
    }
    if (got <= 0) continue;
    text_.erase(0, std::exchange(taken_, 0));
    text_.append(block.data(), static_cast<std::size_t>(got));
    return true;
  }
  return false;
}

}  // namespace caper::tool::launch

#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "tools/kv_server/byte_queue.hpp"
#include "tools/kv_server/parser.hpp"
#include "tools/kv_server/transaction.hpp"

namespace kv_server {

/// Writes replies in version 2 or 3 of Redis's protocol.
class Replies {
 public:
  void ok() { bytes.storage += "+OK\r\n"; }
  void status(std::string_view text) { bytes.storage.append("+").append(text).append("\r\n"); }
  /// `text` begins with its kind, such as ERR. What it quotes can't end the line.
  void error(std::string text) {
    std::ranges::replace_if(text, [](char byte) { return byte == '\r' || byte == '\n'; }, ' ');
    bytes.storage.append("-").append(text).append("\r\n");
  }
  void integer(std::integral auto number) { head(':', number); }
  void bulk(std::string_view text) {
    head('$', text.size());
    bytes.storage.append(text).append("\r\n");
  }
  void null() { bytes.storage += protocol == 3 ? "_\r\n" : "$-1\r\n"; }
  void bulk_or_null(std::optional<std::string_view> text) { text ? bulk(*text) : null(); }
  /// For a person to read.
  void verbatim(std::string_view text) {
    if (protocol == 2) return bulk(text);
    head('=', text.size() + 4);
    bytes.storage.append("txt:").append(text).append("\r\n");
  }
  void array(std::size_t items) { head('*', items); }
  void map(std::size_t pairs) { protocol == 3 ? head('%', pairs) : array(2 * pairs); }

  ByteQueue bytes;
  int protocol = 2;

 private:
  void head(char marker, std::integral auto number) {
    const fmt::format_int digits(number);
    bytes.storage += marker;
    bytes.storage.append(digits.data(), digits.size()).append("\r\n");
  }
};

/// A connection, apart from its socket.
struct Client {
  /// With this much unsent, its requests wait.
  static constexpr std::size_t kMostUnsent = 1 << 20;

  [[nodiscard]] bool may_be_served() const {
    return !closing && replies.bytes.size() < kMostUnsent;
  }

  std::uint64_t id = 0;
  std::string name;
  ByteQueue input;
  ParseState parse_state;
  /// `input` may hold a whole request.
  bool has_backlog = false;
  /// The last batch had no room for its first request.
  bool was_skipped = false;
  Replies replies;
  /// From MULTI until EXEC has its reply.
  std::unique_ptr<Transaction> transaction;
  /// It is to get no more replies than it has.
  bool closing = false;
};

}  // namespace kv_server

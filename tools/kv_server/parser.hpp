// Requests in Redis's protocol: arrays of bulk strings, or lines as typed by hand.
#pragma once

#include <deque>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace kv_server {

inline constexpr std::size_t kMostRequestBytes = std::size_t{256} << 20;

/// The connection can't go on, as the next request's start is unknown.
struct ProtocolError : std::runtime_error {
  explicit ProtocolError(const std::string& cause)
      : std::runtime_error("Protocol error: " + cause) {}
};

/// The words of any number of requests. They lie in the input, or here if they had to be unescaped.
struct Words {
  std::vector<std::string_view> views;
  std::deque<std::string> unescaped;
};

/// How much of an unfinished request is known to be sound, so that one which comes in many pieces
/// is not read from its start for each.
struct ParseState {
  std::size_t bytes = 0;
  std::size_t words_left = 0;
};

/// Adds the words of the first request, which may have none, and gives its length; or 0 if it is
/// unfinished. Throws ProtocolError.
std::size_t parse_request(std::string_view input, Words& words, ParseState& parse_state);

/// As strict as Redis: no sign but a minus, no spaces and no leading zeros.
std::optional<std::int64_t> to_integer(std::string_view text);

/// Whether it is that lower-case word, in any case.
bool is_word(std::string_view text, std::string_view word);

}  // namespace kv_server

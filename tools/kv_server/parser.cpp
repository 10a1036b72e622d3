#include "tools/kv_server/parser.hpp"

#include <caper/kv.hpp>
#include <charconv>

namespace kv_server {
namespace {

constexpr std::int64_t kMostWords = 1 << 20;
constexpr std::size_t kLongestLine = 64 << 10;
constexpr std::size_t kLongestLength = 32;
constexpr const char* kTooLarge = "a request may have up to 256 MiB";

/// Reads the number after the marker at `at`, and moves past its line. Nothing if that is
/// unfinished.
std::optional<std::int64_t> take_length(std::string_view input, std::size_t& at, std::int64_t most,
                                        const char* complaint) {
  const std::string_view line = input.substr(at + 1, kLongestLength);
  // Nearly all are a few plain digits, which are quicker to add up than to hand over.
  std::size_t end = 0;
  std::int64_t sum = 0;
  for (; end < 9 && end < line.size() && line[end] >= '0' && line[end] <= '9'; ++end)
    sum = 10 * sum + line[end] - '0';
  if (end != 0 && line[0] != '0' && sum <= most && line.substr(end).starts_with("\r\n")) {
    at += end + 3;
    return sum;
  }
  while (end < line.size() && line[end] != '\r' && line[end] != '\n') ++end;
  if (end + 1 >= line.size() && line.size() < kLongestLength && !line.ends_with('\n')) return {};
  const std::optional<std::int64_t> length = to_integer(line.substr(0, end));
  if (!length || *length > most || line.substr(end, 2) != "\r\n") throw ProtocolError(complaint);
  at += end + 3;
  return length;
}

/// Goes on from `progress`, and stops at the first bulk string that is unfinished.
void take_bulks(std::string_view input, ParseState& parse_state,
                std::vector<std::string_view>* views) {
  constexpr const char* kBadLength = "invalid bulk length";
  for (std::size_t at = parse_state.bytes; parse_state.words_left != 0 && at < input.size();) {
    if (input[at] != '$') throw ProtocolError(std::string("expected '$', got '") + input[at] + "'");
    const auto length = take_length(input, at, caper::kv::kMaxValueBytes, kBadLength);
    if (!length) return;
    if (*length < 0) throw ProtocolError(kBadLength);
    const auto size = static_cast<std::size_t>(*length);
    if (at + size + 2 > kMostRequestBytes) throw ProtocolError(kTooLarge);
    if (at + size + 2 > input.size()) return;
    if (input.substr(at + size, 2) != "\r\n")
      throw ProtocolError("a bulk string is longer than its length");
    if (views != nullptr) views->push_back(input.substr(at, size));
    parse_state = {at += size + 2, parse_state.words_left - 1};
  }
}

std::size_t parse_array(std::string_view input, Words& words, ParseState& parse_state) {
  if (parse_state.bytes != 0) take_bulks(input, parse_state, nullptr);
  if (parse_state.words_left != 0) return 0;
  parse_state = {};
  const auto count = take_length(input, parse_state.bytes, kMostWords, "invalid multibulk length");
  if (!count) return 0;
  parse_state.words_left = static_cast<std::size_t>(std::max<std::int64_t>(*count, 0));
  take_bulks(input, parse_state, &words.views);
  return parse_state.words_left == 0 ? std::exchange(parse_state, {}).bytes : 0;
}

bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

/// `line` begins after a backslash in double quotes.
char take_escape(std::string_view& line) {
  unsigned char code = 0;
  if (line.size() > 2 && line[0] == 'x' &&
      std::from_chars(&line[1], &line[1] + 2, code, 16).ptr == &line[1] + 2) {
    line.remove_prefix(3);
    return static_cast<char>(code);
  }
  const char letter = line[0];
  line.remove_prefix(1);
  const std::size_t known = std::string_view("nrtba").find(letter);
  return known != std::string_view::npos ? "\n\r\t\b\a"[known] : letter;
}

std::string take_typed_word(std::string_view& line) {
  std::string word;
  char quote = 0;
  while (!line.empty() && (quote != 0 || !is_space(line[0]))) {
    const char byte = line[0];
    line.remove_prefix(1);
    if (quote == 0 && (byte == '"' || byte == '\'')) {
      quote = byte;
    } else if (quote != 0 && byte == quote) {
      if (line.empty() || is_space(line[0])) return word;
      break;
    } else if (byte == '\\' && !line.empty() &&
               (quote == '"' || (quote != 0 && line[0] == quote))) {
      word += take_escape(line);
    } else {
      word += byte;
    }
  }
  if (quote != 0) throw ProtocolError("unbalanced quotes in request");
  return word;
}

std::size_t parse_line(std::string_view input, Words& words, ParseState& parse_state) {
  const std::size_t end = input.substr(0, kLongestLine + 1).find('\n', parse_state.bytes);
  if (end == std::string_view::npos) {
    if (input.size() > kLongestLine) throw ProtocolError("too big inline request");
    parse_state.bytes = input.size();
    return 0;
  }
  parse_state = {};
  for (std::string_view line = input.substr(0, end); !line.empty();) {
    if (is_space(line[0])) {
      line.remove_prefix(1);
    } else {
      words.views.emplace_back(words.unescaped.emplace_back(take_typed_word(line)));
    }
  }
  return end + 1;
}

}  // namespace

std::size_t parse_request(std::string_view input, Words& words, ParseState& parse_state) {
  if (input.empty()) return 0;
  const std::size_t before = words.views.size();
  const std::size_t length = input[0] == '*' ? parse_array(input, words, parse_state)
                                             : parse_line(input, words, parse_state);
  if (length != 0) return length;
  if (input.size() >= kMostRequestBytes) throw ProtocolError(kTooLarge);
  words.views.resize(before);
  return 0;
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  if (text[text[0] == '-' ? 1 : 0] == '0' && text.size() > 1) return std::nullopt;
  return number;
}

bool is_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, {}, [](char byte) {
    return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  });
}

}  // namespace kv_server

#include "tools/lib/build/skipping/generated_tokens.hpp"

#include <cctype>

namespace caper::tool::build::skipping {
namespace {

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// The offset after the next `end`.
std::size_t after(std::string_view code, std::string_view end, std::size_t at) {
  at = code.find(end, at);
  return at == std::string_view::npos ? code.size() : at + end.size();
}

std::size_t token_end(std::string_view code, std::size_t at) {
  const char first = code[at];
  if (first == '#') return after(code, "\n", at);
  const bool is_number = std::isdigit(static_cast<unsigned char>(first)) != 0;
  if (first == '"' || first == '\'') {
    for (++at; at < code.size() && code[at] != first; ++at) at += code[at] == '\\';
  } else if (!is_word_letter(first)) {
    return at + 1 +
           is_one_of(code.substr(at, 2), {"->", "::", "<<", ">>", "<=", ">=", "==", "!=", "&&",
                                          "||", "++", "--", "+=", "-=", "|=", "&=", "^=", "*="});
  }
  const auto continues_number = [&] {
    return code[at] == '.' || (code[at - 1] == 'e' && (code[at] == '+' || code[at] == '-'));
  };
  // With a literal's suffix.
  for (++at; at < code.size() && (is_word_letter(code[at]) || (is_number && continues_number()));)
    ++at;
  return std::min(at, code.size());
}

}  // namespace

TokenList read_tokens(std::string_view code) {
  TokenList tokens;
  for (std::size_t at = 0;
       (at = code.find_first_not_of(" \n\t\r", at)) != std::string_view::npos;) {
    const std::string_view rest = code.substr(at);
    if (rest.starts_with("//")) {
      at = after(code, "\n", at);
    } else if (rest.starts_with("/*")) {
      at = after(code, "*/", at + 2);
    } else if (rest.starts_with("#ifdef VL_DEBUG\n")) {
      at = after(code, "#endif", at);
    } else {
      const std::size_t end = token_end(code, at);
      tokens.add(code.substr(at, end - at), {}, 0);
      at = end;
    }
  }
  return tokens;
}

bool is_self(std::string_view token) {
  return is_one_of(token, {"vlSelf", "vlSelfRef", "vlSymsp"});
}

bool is_name(std::string_view token) {
  return !token.empty() && is_word_letter(token[0]) &&
         std::isdigit(static_cast<unsigned char>(token[0])) == 0;
}

}  // namespace caper::tool::build::skipping

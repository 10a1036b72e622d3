#include "tools/lib/build/verilog/verilog_text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace caper::tool::build {
namespace {

bool in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

}  // namespace

bool is_identifier(std::string_view token) {
  return !token.empty() && (std::isalpha(static_cast<unsigned char>(token[0])) != 0 ||
                            token[0] == '_' || (token[0] == '\\' && token.size() > 1));
}

std::string_view VerilogLexer::next() {
  skip_blanks();
  const std::string_view token = rest_.substr(0, length());
  rest_.remove_prefix(token.size());
  return token;
}

std::string_view VerilogLexer::skip_past(std::string_view mark, std::size_t from) {
  const std::size_t end = rest_.find(mark, from);
  const std::string_view skipped =
      rest_.substr(0, end == std::string_view::npos ? end : end + mark.size());
  rest_.remove_prefix(skipped.size());
  return skipped;
}

void VerilogLexer::skip_blanks() {
  while (!rest_.empty()) {
    if (rest_.starts_with("//")) {
      skip_line();
    } else if (rest_.starts_with("/*")) {
      skip_past("*/", 2);
    } else if (std::isspace(static_cast<unsigned char>(rest_[0])) != 0) {
      rest_.remove_prefix(1);
    } else {
      return;
    }
  }
}

std::size_t VerilogLexer::length() const {
  if (rest_.empty()) return 0;
  if (rest_.starts_with("::") || rest_.starts_with("<=") || rest_.starts_with("##")) return 2;
  if (rest_[0] == '\\') return rest_.find_first_of(" \t\r\n");
  std::size_t end = 1;
  if (rest_[0] == '"') {
    while (end < rest_.size() && rest_[end] != '"' && rest_[end] != '\n') {
      end += rest_[end] == '\\' ? 2U : 1U;
    }
    return end + 1;
  }
  if (rest_[0] != '`' && !in_word(rest_[0])) return end;
  // As in 1.5e-3.
  const bool is_number = std::isdigit(static_cast<unsigned char>(rest_[0])) != 0;
  const auto goes_on = [&] {
    return is_number &&
           (rest_[end] == '.' || (rest_[end] == '-' && std::tolower(rest_[end - 1]) == 'e'));
  };
  while (end < rest_.size() && (in_word(rest_[end]) || goes_on())) ++end;
  return end;
}

VerilogText::VerilogText(std::string_view source) : source_(source) {
  VerilogLexer lexer(source);
  std::string_view file;
  std::size_t line = 1;
  const char* counted = source.data();
  for (std::string_view token; !(token = lexer.next()).empty();) {
    line += static_cast<std::size_t>(std::count(counted, token.begin(), '\n'));
    counted = token.data();
    if (token == "`line") {
      const std::string_view mark = lexer.skip_line();
      const std::size_t quote = mark.find('"');
      if (quote == std::string_view::npos || quote == 0) continue;
      std::from_chars(mark.data() + 1, mark.data() + quote, line);
      file = mark.substr(quote + 1, mark.rfind('"') - quote - 1);
      counted = mark.data() + mark.size();
      continue;
    }
    add(token, file, line);
  }
}

std::string VerilogText::between(std::size_t first, std::size_t end) const {
  std::string text;
  for (std::size_t at = first; at < std::min(end, size()); ++at) {
    if (at != first && (*this)[at].data() != (*this)[at - 1].end()) text += ' ';
    text += (*this)[at];
  }
  return text + ' ';
}

std::size_t VerilogText::find(std::size_t at, std::initializer_list<std::string_view> marks) const {
  while (at < size() && !is_one_of((*this)[at], marks) && partner(at) >= at) at = partner(at) + 1;
  return std::min(at, size());
}

std::size_t VerilogText::start_of_target(std::size_t at) const {
  const VerilogText& text = *this;
  for (;; --at) {
    while (text[at - 1] == "]" && partner(at - 1) < at - 1) at = partner(at - 1);
    if (at == 0) return 0;
    at = std::min(partner(at - 1), at - 1);
    if (!is_one_of(text[at - 1], {".", "::"})) return at;
  }
}

void VerilogText::wrap_assignment(std::size_t at, const std::string& before,
                                  const std::string& after) {
  insert_before(start_of_target(at), " begin " + before);
  insert_after(find(at, {";"}), after + " end ");
}

void VerilogText::replace(std::size_t at, const std::string& text) {
  edits_[at].before += text;
  edits_[at].is_removed = true;
}

std::string VerilogText::edited() const {
  std::string text;
  const char* copied = source_.data();
  for (const auto& [at, edit] : edits_) {
    if (at >= size()) break;
    const std::string_view token = (*this)[at];
    text.append(copied, token.begin()).append(edit.before);
    if (!edit.is_removed) text += token;
    text += edit.after;
    copied = token.data() + token.size();
  }
  return text.append(copied, source_.data() + source_.size());
}

}  // namespace caper::tool::build

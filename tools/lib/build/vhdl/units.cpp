#include "tools/lib/build/vhdl/units.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "tools/lib/build/axi/signal_names.hpp"
#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build::vhdl {
namespace {

bool is_in_word(char letter) {
  const auto code = static_cast<unsigned char>(letter);
  return std::isalnum(code) != 0 || letter == '_' || code >= 0x80;
}

/// Of a string or an extended identifier, in which the delimiter is doubled.
std::size_t quoted_length(std::string_view text) {
  const std::string ends{text[0], '\n'};
  std::size_t at = 0;
  do {
    at = std::min(text.find_first_of(ends, at + 1), text.size() - 1) + 1;
  } while (at < text.size() && text[at] == text[0] && text[at - 1] == text[0]);
  return at;
}

std::size_t token_length(std::string_view text, const std::string& last) {
  if (text[0] == '"' || text[0] == '\\') return quoted_length(text);
  if (is_in_word(text[0])) {
    const bool is_number = std::isdigit(static_cast<unsigned char>(text[0])) != 0;
    std::size_t at = 1;
    while (at < text.size() &&
           (is_in_word(text[at]) || (is_number && (text[at] == '.' || text[at] == '#')) ||
            (is_number && (text[at] == '-' || text[at] == '+') &&
             (text[at - 1] == 'e' || text[at - 1] == 'E')))) {
      ++at;
    }
    // As in x"FF".
    return at < text.size() && text[at] == '"' ? at + quoted_length(text.substr(at)) : at;
  }
  // In std_logic'('1'), the first is no character's.
  const bool qualifies =
      text.starts_with("'('") && text.size() > 4 && text[4] == '\'' && is_in_word(last.back());
  if (text.size() > 2 && text[0] == '\'' && text[2] == '\'' && !qualifies) return 3;
  return is_one_of(text.substr(0, 2), {":=", "=>", "<=", ">=", "/=", "**", "<>", "??"}) ? 2 : 1;
}

class Outliner {
 public:
  explicit Outliner(std::string_view text) : tokens_(tokenize(text)) {}

  std::vector<Unit> run() {
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (i != 0 && tokens_[i - 1] != ";") continue;
      if (is_one_of(at(i), {"library", "use"}) || (at(i) == "context" && at(i + 2) != "is")) {
        clauses_ = std::min(clauses_, i);
        continue;
      }
      begin_unit(i);
      clauses_ = kNone;
    }
    for (std::size_t i = 0; i < units_.size(); ++i)
      note_names(units_[i], starts_[i], i + 1 < units_.size() ? starts_[i + 1] : tokens_.size());
    return std::move(units_);
  }

 private:
  static constexpr std::size_t kNone = ~std::size_t{0};

  [[nodiscard]] std::string_view at(std::size_t i) const {
    return i < tokens_.size() ? std::string_view(tokens_[i]) : "";
  }

  [[nodiscard]] std::string text(std::size_t from, std::size_t to) const {
    std::string joined;
    for (std::size_t i = from; i < to; ++i) {
      if (i != from && !is_one_of(at(i), {"'", "."}) && !is_one_of(at(i - 1), {"'", "."}))
        joined += ' ';
      joined += at(i);
    }
    return joined;
  }

  /// The first of `wanted` outside parentheses, or else the one that closes those around `from`.
  [[nodiscard]] std::size_t find(std::size_t from, std::string_view wanted, std::size_t end) const {
    for (std::size_t depth = 0; from < end; ++from) {
      if (depth == 0 && (at(from) == wanted || at(from) == ")")) break;
      if (at(from) == "(") ++depth;
      if (at(from) == ")") --depth;
    }
    return from;
  }

  void begin_unit(std::size_t i) {
    using Kind = Unit::Kind;
    Unit unit;
    if (at(i) == "package" && at(i + 1) == "body") {
      unit = {Kind::Body, std::string(at(i + 2))};
    } else if (at(i) == "architecture" && at(i + 2) == "of") {
      unit = {Kind::Architecture, std::string(at(at(i + 4) == "." ? i + 5 : i + 3))};
    } else if (at(i) == "entity" && at(i + 2) == "is") {
      unit = {Kind::Entity, std::string(at(i + 1))};
      read_list(read_list(i + 3, "generic", unit.generics), "port", unit.ports);
    } else if (at(i) == "package" && at(i + 2) == "is" && may_begin_unit(i)) {
      unit = {Kind::Package, std::string(at(i + 1))};
    } else if (at(i) == "context" || (at(i) == "configuration" && at(i + 2) == "of")) {
      unit = {Kind::Other, std::string(at(i + 1))};
      if (at(i) == "configuration") unit.references.emplace("work", at(i + 3));
    } else {
      return;
    }
    starts_.push_back(std::min(clauses_, i));
    unit.context = text(starts_.back(), i);
    units_.push_back(std::move(unit));
  }

  /// VHDL-2008 may also declare a package inside a unit. One of its own follows clauses or an
  /// `end`.
  [[nodiscard]] bool may_begin_unit(std::size_t i) const {
    const auto is_end = [&](std::size_t back) { return at(i - back) == "end"; };
    return i == 0 || clauses_ != kNone || is_end(2) || is_end(3) || is_end(4) || is_end(5) ||
           units_.empty() || units_.back().kind != Unit::Kind::Architecture;
  }

  /// Gives what follows the list.
  std::size_t read_list(std::size_t i, std::string_view keyword, std::vector<Declaration>& list) {
    if (at(i) != keyword || at(i + 1) != "(") return i;
    for (++i; i < tokens_.size() && at(i) != ")";) {
      const std::size_t end = find(i + 1, ";", tokens_.size());
      read_declaration(i + 1, end, list);
      i = end;
    }
    return i + 2;
  }

  void read_declaration(std::size_t i, std::size_t end, std::vector<Declaration>& list) const {
    if (is_one_of(at(i), {"type", "package", "function", "procedure", "pure", "impure"}))
      return list.push_back({std::string(at(i + 1)), std::string(at(i)), "", ""});
    if (is_one_of(at(i), {"constant", "signal"})) ++i;
    const std::size_t colon = find(i, ":", end);
    const bool has_mode = is_one_of(at(colon + 1), {"in", "out", "inout", "buffer", "linkage"});
    const std::size_t value = find(colon, ":=", end);
    for (; i < colon; i += 2) {
      list.push_back({tokens_[i], has_mode ? tokens_[colon + 1] : "in",
                      text(colon + (has_mode ? 2 : 1), value), text(value + 1, end)});
    }
  }

  void note_names(Unit& unit, std::size_t from, std::size_t to) const {
    for (std::size_t i = from; i < to; ++i) {
      if (at(i) == "library") {
        for (std::size_t name = i + 1; name == i + 1 || at(name - 1) == ","; name += 2)
          unit.libraries.emplace(at(name));
      }
      if (at(i + 1) == "." && at(i - 1) != ".") unit.references.emplace(at(i), at(i + 2));
      if (at(i) == ":") {
        const std::size_t name = at(i + 1) == "component" ? i + 2 : i + 1;
        if (is_one_of(at(name + 1), {"port", "generic"})) unit.references.emplace("", at(name));
        if (at(name) == "entity" && at(name + 2) != ".") unit.references.emplace("", at(name + 1));
      }
      if (at(i) == "if") {
        const std::size_t name = at(i + 1) == "(" ? i + 2 : i + 1;
        if (at(name + 1) == "=" && is_one_of(at(name + 3), {")", "then"}))
          unit.tests.emplace(at(name), at(name + 2) != "'0'");
      }
      if (is_one_of(at(i), {"rising_edge", "falling_edge"}) && at(i + 3) == ")")
        unit.clocks.emplace(at(i + 2));
    }
  }

  Tokens tokens_;
  std::vector<Unit> units_;
  std::vector<std::size_t> starts_;
  std::size_t clauses_ = kNone;  ///< Where the present run of context clauses began.
};

}  // namespace

Tokens tokenize(std::string_view text) {
  const auto skip_past = [&](std::string_view end) {
    const std::size_t found = text.find(end, 1);
    text.remove_prefix(found == std::string_view::npos ? text.size() : found + end.size());
  };
  Tokens tokens;
  while (!text.empty()) {
    if (text.starts_with("--") || text[0] == '`') {
      skip_past("\n");
    } else if (text.starts_with("/*")) {
      skip_past("*/");
    } else if (std::isspace(static_cast<unsigned char>(text[0])) != 0) {
      text.remove_prefix(1);
    } else {
      const std::string_view token =
          text.substr(0, token_length(text, tokens.empty() ? ";" : tokens.back()));
      tokens.push_back(is_in_word(token[0]) ? lower_case(token) : std::string(token));
      text.remove_prefix(token.size());
    }
  }
  return tokens;
}

std::vector<Unit> find_units(std::string_view text) { return Outliner(text).run(); }

}  // namespace caper::tool::build::vhdl

#include "tools/lib/build/verilog/delays.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/lib/build/verilog/outline.hpp"

namespace caper::tool::build {
namespace {

constexpr const char* kWaits = "this delay makes its block wait";
constexpr const char* kShifts = "this delay times a clock";

bool is_gate(std::string_view word) {
  return is_one_of(word, {"and", "nand", "or", "nor", "xor", "xnor", "buf", "not", "bufif0",
                          "bufif1", "notif0", "notif1"});
}

bool is_net(std::string_view word) {
  return is_one_of(word,
                   {"wire", "tri", "tri0", "tri1", "wand", "wor", "triand", "trior", "uwire"});
}

/// Whether a statement can begin at this token, to judge by those before it.
bool begins_statement(const VerilogText& text, std::size_t at) {
  const std::string_view before = text[at - 1];
  return is_one_of(before,
                   {";", ")", ":", "*", "begin", "end", "else", "do", "fork", "join", "join_any",
                    "join_none", "endcase", "forever", "initial", "always", "default"}) ||
         (is_identifier(before) &&
          (text[at - 2] == "@" ||
           (text[at - 2] == ":" && is_one_of(text[at - 3], {"begin", "fork", "end"}))));
}

/// As in `module m import p::*; #(parameter N)`.
bool follows_import(const VerilogText& text, std::size_t at) {
  if (text[at - 1] != ";") return false;
  for (at -= 2; text[at - 1] == "::"; at -= 4) {
    if (text[at - 3] != ",") return text[at - 3] == "import";
  }
  return false;
}

class Delays {
 public:
  Delays(VerilogText& text, Marks& marks) : text_(text), marks_(marks) {}

  void mark() {
    for (std::size_t at = 0; at < text_.size(); ++at) {
      has_delayed_registers_ |= text_[at] == "<=" && text_[at + 1] == "#";
      note_clock(at);
    }
    for (std::size_t known = 0; std::exchange(known, clocks_.size()) != clocks_.size();) {
      for (std::size_t at = 0; at < text_.size(); ++at) follow_clock(at);
    }
    for (std::size_t at = 0; at < text_.size(); ++at) {
      // A clocking block's # is a skew.
      if (text_[at] == "clocking" && text_[text_.find(at, {";", "@"})] == "@")
        at = text_.find(at, {"endclocking"});
      if (text_[at] == "@") follows_edge_ = is_one_of(text_[at + 2], {"posedge", "negedge"});
      if (text_[at] == "#") mark_delay(at);
      if (text_[at] == "<=" && text_[at + 1] != "#" && has_delayed_registers_) mark_divider(at);
    }
  }

 private:
  /// The first edge of an event list is taken for the clock, and any others for resets.
  void note_clock(std::size_t at) {
    if (text_[at] != "@" || text_[at + 1] != "(" ||
        !is_one_of(text_[at + 2], {"posedge", "negedge"}))
      return;
    clocks_.emplace(text_[at + 3]);
    if (text_[at + 2] == "negedge" && text_[at + 4] == ")") longest_ = "2ns";
  }

  /// To what drives it, by name alone: `.clock(x)`, `assign clock = x`, or the same with ~.
  void follow_clock(std::size_t at) {
    if (!is_clock(at)) return;
    const bool is_port = text_[at - 1] == "." && text_[at + 1] == "(";
    const bool is_wire =
        (text_[at - 1] == "assign" || is_net(text_[at - 1])) && text_[at + 1] == "=";
    const std::size_t driver = at + (is_one_of(text_[at + 2], {"~", "!"}) ? 3 : 2);
    if ((is_port || is_wire) && is_identifier(text_[driver]) &&
        is_one_of(text_[driver + 1], {")", ";"})) {
      clocks_.emplace(text_[driver]);
    }
    // From a module's output to the wire that it drives.
    if (text_[at - 1] == "(" && text_[at + 1] == ")" && text_[at - 3] == ".")
      clocks_.emplace(text_[at - 2]);
  }

  [[nodiscard]] bool is_clock(std::size_t at) const { return clocks_.contains(text_[at]); }

  /// Whether any of the delay's values passes a test, as an expression.
  [[nodiscard]] std::string any_value(std::size_t hash, const std::string& test) const {
    if (text_[hash + 1] != "(")
      return fmt::format("({}) {}", text_.between(hash + 1, end_of(hash)), test);
    Arguments tests;
    for (std::size_t at = hash + 2, end = 0; at < end_of(hash); at = end + 1) {
      end = text_.find(at, {",", ":", "?"});
      if (text_[end] == "?") end = text_.find(at, {","});
      tests.push_back(fmt::format("({}) {}", text_.between(at, end), test));
    }
    return fmt::format("{}", fmt::join(tests, " || "));
  }

  [[nodiscard]] std::size_t end_of(std::size_t hash) const {
    return text_[hash + 2] == "::" ? hash + 4 : text_.partner(hash + 1) + 1;
  }

  std::string check(std::size_t hash, bool may_be_short, const char* why) {
    const std::string reason =
        may_be_short ? fmt::format("this delay reaches the next clock edge, {} on", longest_) : why;
    const std::string positive = any_value(hash, "> 0");
    return fmt::format(
        " if ({}) {}; ",
        may_be_short ? fmt::format("({}) && ({})", positive, any_value(hash, ">= " + longest_))
                     : positive,
        mark_at(hash, reason));
  }

  std::string mark_at(std::size_t at, const std::string& reason) {
    return marks_.statement(
        fmt::format("{}: {}, and Caper simulates no # delays; write it with ha_pclock's edges, or "
                    "leave it out with `ifndef VERILATOR",
                    text_.location(at), reason));
  }

  void wrap_assignment(std::size_t sign, const std::string& statement) {
    text_.insert_before(text_.start_of_target(sign), " begin " + statement);
    text_.insert_after(text_.find(sign, {";"}), " end ");
  }

  void mark_delay(std::size_t hash) {
    if (is_one_of(text_[hash + 1], {"-", "=", "1step"}) ||
        (text_[hash - 1] == "=" && text_[hash - 2] == "#") || follows_import(text_, hash))
      return;
    if (is_one_of(text_[hash - 1], {"<=", "="})) {
      const bool shifts_clock = !follows_edge_ && is_clock(text_.start_of_target(hash - 1));
      return wrap_assignment(hash - 1, check(hash, text_[hash - 1] == "<=" && !shifts_clock,
                                             shifts_clock ? kShifts : kWaits));
    }
    // Past a range, `signed` and a drive strength.
    std::size_t item = hash - 1;
    while (item != 0 && item < hash &&
           (is_one_of(text_[item], {"]", "signed", "logic"}) ||
            (text_[item] == ")" &&
             (text_[item - 1].ends_with('0') || text_[item - 1].ends_with('1'))))) {
      item = std::min(text_.partner(item), item) - 1;
    }
    if (text_[item] == "assign" || is_net(text_[item]) || is_gate(text_[item]))
      return mark_item(item, hash);
    // After a name it begins a list of parameters.
    if (!begins_statement(text_, hash)) return;
    // The delay's statement becomes the `else`, so that the two are still one statement.
    const std::string mark = mark_at(hash, kWaits);
    text_.insert_before(hash, fmt::format(" if ({}) {}; else ", any_value(hash, "> 0"), mark));
  }

  void mark_item(std::size_t item, std::size_t hash) {
    std::size_t target = end_of(hash);
    if (is_gate(text_[item])) target = text_.find(target, {"("}) + 1;
    const std::string initial = " initial" + check(hash, !is_clock(target), kShifts);
    const std::size_t end = text_.find(hash, {";"});
    text_.insert_after(end, initial);
    // The only item of a generate `if` or `for`.
    if (is_one_of(text_[item - 1], {")", "else"}) && text_[item - 2] != "*") {
      text_.insert_before(item, " begin ");
      text_.insert_before(end + 1, " end ");
    }
  }

  /// Delays on registers let a clock that has none sample their old values.
  void mark_divider(std::size_t sign) {
    const std::size_t target = text_.start_of_target(sign);
    if (target + 1 != sign || !is_clock(target) || !begins_statement(text_, target)) return;
    wrap_assignment(
        sign, mark_at(sign, "this clock must come before the design's delayed registers") + "; ");
  }

  VerilogText& text_;
  Marks& marks_;
  Names clocks_;
  std::string longest_ = "4ns";
  bool has_delayed_registers_ = false;
  bool follows_edge_ = false;  ///< The last event control so far is one.
};

}  // namespace

void mark_delays(VerilogText& text, Marks& marks) { Delays(text, marks).mark(); }

}  // namespace caper::tool::build

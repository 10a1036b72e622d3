#include "tools/lib/build/verilog/delays.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace caper::tool::build {
namespace {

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

/// The `assign`, net type or gate whose delay this is, or else the # itself.
std::size_t item_of(const VerilogText& text, std::size_t hash) {
  // Past a range, `signed` and a drive strength.
  std::size_t at = hash - 1;
  while (at != 0 && at < hash &&
         (is_one_of(text[at], {"]", "signed", "logic"}) ||
          (text[at] == ")" && (text[at - 1].ends_with('0') || text[at - 1].ends_with('1'))))) {
    at = std::min(text.partner(at), at) - 1;
  }
  return text[at] == "assign" || is_net(text[at]) || is_gate(text[at]) ? at : hash;
}

/// Each # that may begin a delay.
std::vector<std::size_t> find_hashes(const VerilogText& text) {
  std::vector<std::size_t> hashes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // A clocking block's # is a skew.
    if (text[at] == "clocking" && text[text.find(at, {";", "@"})] == "@")
      at = text.find(at, {"endclocking"});
    if (text[at] == "#" && !is_one_of(text[at + 1], {"-", "=", "1step"}) &&
        (text[at - 1] != "=" || text[at - 2] != "#") && !follows_import(text, at))
      hashes.push_back(at);
  }
  return hashes;
}

std::size_t end_of_delay(const VerilogText& text, std::size_t hash) {
  return text[hash + 2] == "::" ? hash + 4 : text.partner(hash + 1) + 1;
}

/// Rise, fall and turn-off, or minimum, typical and maximum.
Arguments delay_values(const VerilogText& text, std::size_t hash) {
  const std::size_t last = end_of_delay(text, hash);
  if (text[hash + 1] != "(") return {text.between(hash + 1, last)};
  Arguments values;
  for (std::size_t at = hash + 2, end = 0; at < last; at = end + 1) {
    end = text.find(at, {",", ":", "?"});
    if (text[end] == "?") end = text.find(at, {","});
    values.push_back(text.between(at, end));
  }
  return values;
}

std::string line_mark(std::size_t line) { return fmt::format("\n`line {} \"label\" 0\n", line); }

void label(VerilogText& text, std::size_t first, std::size_t last, std::size_t token) {
  for (std::size_t at = first; at <= last; ++at) {
    if (at == first || text.location(at) != text.location(at - 1))
      text.insert_before(at, line_mark(kFirstLabel + token));
  }
  text.insert_after(last, line_mark(1));
}

}  // namespace

bool mark_delays(VerilogText& text, Marks& marks) {
  bool holds_back = false;
  for (const std::size_t hash : find_hashes(text)) {
    const auto check = [&] {
      return fmt::format(" if (({}) > 0) {}; ", fmt::join(delay_values(text, hash), ") > 0 || ("),
                         marks.statement(fmt::format("{}: this delay makes its block wait{}",
                                                     text.location(hash), kDelayAdvice)));
    };
    if (text[hash - 1] == "<=" || item_of(text, hash) != hash) {
      holds_back = true;
    } else if (text[hash - 1] == "=") {
      text.wrap_assignment(hash - 1, check(), "");
    } else if (begins_statement(text, hash)) {  // After a name it begins a list of parameters.
      // The delay's statement becomes the `else`, so that the two are still one statement.
      text.insert_before(hash, check() + "else ");
    }
  }
  return holds_back;
}

void label_delays(VerilogText& text) {
  std::size_t next = 0;
  const auto label_undelayed = [&](std::size_t end) {
    for (; next < end; ++next) {
      if (text[next] == "<=" && begins_statement(text, text.start_of_target(next)))
        label(text, next, next, next);
    }
  };
  for (const std::size_t hash : find_hashes(text)) {
    const std::size_t item = item_of(text, hash);
    if (item == hash && text[hash - 1] != "<=") continue;
    const std::size_t end = text.find(hash, {";"});
    if (text[end] != ";") continue;
    std::string call = fmt::format("{}$c(({}) / 1ns", line_mark(kFirstLabel + hash),
                                   fmt::join(delay_values(text, hash), ") / 1ns, ("));
    for (std::size_t at = end_of_delay(text, hash); is_net(text[item]) && at < end;
         at = text.find(at, {",", ";"}) + 1) {
      call += ", " + text.between(at, at + 1);
    }
    call += ");" + line_mark(1);
    if (item == hash) {
      text.wrap_assignment(hash - 1, call, "");
    } else {
      // The only item of a generate `if`, `for` or `case`.
      const bool is_alone =
          is_one_of(text[item - 1], {")", "else", ":", "default"}) && text[item - 2] != "*";
      if (is_alone) text.insert_before(item, " begin ");
      text.insert_after(end, " initial " + call + (is_alone ? " end " : ""));
    }
    const std::size_t first = item == hash ? text.start_of_target(hash - 1) : item;
    label_undelayed(first);
    next = end;
    if (!is_net(text[item])) label(text, first, end, hash);
  }
  label_undelayed(text.size());
}

}  // namespace caper::tool::build

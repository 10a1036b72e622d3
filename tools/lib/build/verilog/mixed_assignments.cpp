#include "tools/lib/build/verilog/mixed_assignments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build {
namespace {

constexpr std::string_view kArraySuffix = "_caper";

/// One variable of the module whose tokens are from `first` to before `end`.
class MixedVariable {
 public:
  MixedVariable(VerilogText& text, std::size_t first, std::size_t end, std::string_view name)
      : text_(text), first_(first), name_(name) {
    for (std::size_t at = first + 2; at < end; ++at) {
      if (text[at] == name && !is_one_of(text[at - 1], {".", "::"})) uses_.push_back(at);
    }
  }

  void move_into_array() {
    if (uses_.empty() || has_rival_drivers()) return;
    std::size_t declared = uses_[0];
    for (const std::size_t at : uses_) {
      if (is_declared_again(at)) declared = at;
    }
    const std::size_t header_end = end_of_header();
    const std::size_t end = declared < header_end ? header_end : text_.find(declared, {";"});
    const bool has_value = text_[text_.find(declared, {"=", ",", ";"})] == "=";
    // Escaped, as a .v file may name it by a keyword of SystemVerilog.
    const std::string name = fmt::format("\\{} ", name_.substr(name_.starts_with('\\')));
    const std::string array = fmt::format("{}{} ", name_, kArraySuffix);
    const std::string value = has_value ? fmt::format(" = '{{{}}}", name) : "";
    text_.insert_after(end, fmt::format(" `begin_keywords \"1800-2017\" var type({0}) {1}[1]{2}; "
                                        "assign {0} = {1}[0]; `end_keywords ",
                                        name, array, value));
    for (const std::size_t at : uses_) {
      if (at > end) text_.replace(at, array + "[0]");
    }
  }

 private:
  [[nodiscard]] std::size_t end_of_header() const {
    std::size_t end = text_.find(first_, {";"});
    for (bool imports = text_[first_ + 2] == "import"; imports; end = text_.find(end + 1, {";"})) {
      imports = text_[end + 1] == "import";
    }
    return end;
  }

  [[nodiscard]] std::size_t start_of_item(std::size_t at) const {
    while (at > first_ && !is_one_of(text_[at - 1], {";", "(", "[", "{", "begin", "end"})) {
      at = std::min(text_.partner(at - 1), at - 1);
    }
    return at;
  }

  /// As `output q; reg q;` does after the list of ports.
  [[nodiscard]] bool is_declared_again(std::size_t at) const {
    const std::size_t item = start_of_item(at);
    return is_one_of(text_[item], {"output", "reg", "logic", "bit", "integer", "var"}) &&
           (is_identifier(text_[at - 1]) || is_one_of(text_[at - 1], {"]", ","})) &&
           is_one_of(text_[at + 1], {";", ",", "="});
  }

  /// Bits that have both an `assign` and a <= are the design's own error, which must stay one.
  [[nodiscard]] bool has_rival_drivers() const {
    std::vector<std::string> continuous;
    std::vector<std::string> clocked;
    for (const std::size_t at : uses_) {
      const std::size_t sign = text_.find(at, {"=", "<=", ";"});
      if (text_[sign] == ";" || text_.start_of_target(sign) != at) continue;
      std::string target;
      for (std::size_t part = at; part < sign; ++part) target.append(text_[part]) += ' ';
      if (text_[sign] == "<=") clocked.push_back(target);
      if (text_[sign] == "=" && (text_[at - 1] == "assign" || text_[start_of_item(at)] == "assign"))
        continuous.push_back(target);
    }
    return std::ranges::any_of(continuous, [&](const std::string& one) {
      return std::ranges::any_of(clocked, [&](const std::string& other) {
        return one.starts_with(other) || other.starts_with(one);
      });
    });
  }

  VerilogText& text_;
  std::size_t first_;
  std::string_view name_;
  std::vector<std::size_t> uses_;
};

/// The variables that the <= at this token assigns to.
void add_targets(const VerilogText& text, std::size_t sign, Names& names) {
  std::size_t at = text.start_of_target(sign);
  if (!is_one_of(text[at - 1], {";", ")", ":"}) && !is_identifier(text[at - 1])) return;
  if (text[at] != "{") names.emplace(text[at]);
  for (; text[at] == "{" || text[at] == ","; at = text.find(at + 1, {","}))
    names.emplace(text[at + 1]);
}

}  // namespace

std::string with_array_assignments(std::string_view source, const Names& locations) {
  VerilogText text(source);
  std::size_t first = 0;
  Names names;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == "module") {
      first = at;
      names.clear();
    }
    if (text[at] == "<=" && locations.contains(text.location(at))) add_targets(text, at, names);
    if (text[at] != "endmodule") continue;
    for (const std::string& name : names) {
      if (is_identifier(name) && !name.ends_with(kArraySuffix))
        MixedVariable(text, first, at, name).move_into_array();
    }
  }
  return text.edited();
}

}  // namespace caper::tool::build

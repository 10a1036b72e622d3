#include "tools/lib/build/verilator/workarounds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/lib/build/verilog/mixed_assignments.hpp"
#include "tools/lib/build/verilog/module_text.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::build {
namespace {

constexpr std::string_view kMixed = "BLKANDNBLK";

/// FILE:LINE, from each of Verilator's lines with these words: `[%Error: ]FILE:LINE:COLUMN: words`.
Names locations_with(std::string_view log, std::string_view words) {
  Names locations;
  while (!log.empty()) {
    std::string_view line = take_line(log);
    line = line.substr(0, line.find(words) == std::string_view::npos ? 0 : line.find(words));
    if (line.starts_with('%')) line.remove_prefix(line.find(' ') + 1);
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    if (!line.empty()) locations.emplace(line.substr(0, line.rfind(':')));
  }
  return locations;
}

}  // namespace

Workarounds::Workarounds(std::string source, std::string top, Arguments flags,
                         bool verilator_is_current)
    : source_(std::move(source)),
      top_(std::move(top)),
      flags_(std::move(flags)),
      is_current_(verilator_is_current) {
  // A waiver would hide what can be mended.
  std::pair given(source_, flags_);
  std::erase_if(flags_, [](const std::string& flag) { return flag.ends_with(kMixed); });
  for (std::size_t at = 0; (at = source_.find(kMixed, at)) != std::string::npos;) {
    source_.replace(at, kMixed.size(), "BLKSEQ    ");
  }
  if (given.first != source_ || given.second != flags_) waiving_ = std::move(given);
}

bool Workarounds::apply_next(const std::string& errors) {
  return drop_unused_modules() || use_old_keywords(errors) || unroll_further(errors) ||
         separate_assignments(errors) || (!mixing_errors_.empty() && waive_again());
}

std::string Workarounds::errors_to_show(const std::string& last) const {
  if (!mixing_errors_.empty()) return mixing_errors_;
  const bool is_syntax = last.find("syntax error") != std::string::npos;
  return is_syntax && !keyword_errors_.empty() ? keyword_errors_ : last;
}

/// Verilator parses them all, and an old one also looks for the modules that they instantiate.
bool Workarounds::drop_unused_modules() {
  if (!tried_.insert("dropping").second) return false;
  const std::size_t before = source_.size();
  source_ = without_unused_modules(source_, top_);
  if (waiving_) waiving_->first = without_unused_modules(waiving_->first, top_);
  return source_.size() != before;
}

/// A .v file may use SystemVerilog's keywords as names.
bool Workarounds::use_old_keywords(const std::string& errors) {
  std::string file;
  for (const std::string& location : locations_with(errors, ": syntax error")) {
    const std::string name = location.substr(0, location.rfind(':'));
    if (file.empty() && (name.ends_with(".v") || name.ends_with(".vh")) &&
        tried_.insert(name).second)
      file = name;
  }
  if (file.empty()) return false;
  const auto edit = [&file](std::string& source) {
    std::string edited;
    bool is_inside = false;
    for (std::string_view rest = source; !rest.empty();) {
      const std::string_view line = take_line(rest);
      if (line.starts_with("`line ") &&
          is_inside != (line.find('"' + file + '"') != std::string_view::npos)) {
        is_inside = !is_inside;
        edited += is_inside ? "`begin_keywords \"1364-2005\"\n" : "`end_keywords\n";
      }
      edited.append(line) += '\n';
    }
    source = std::move(edited);
  };
  edit(source_);
  if (waiving_) edit(waiving_->first);
  keyword_errors_ = keyword_errors_.empty() ? errors : keyword_errors_;
  return true;
}

/// An old Verilator can assign to an array with <= only in a loop that it has unrolled.
bool Workarounds::unroll_further(const std::string& errors) {
  if (errors.find("%Error-BLKLOOPINIT") == std::string::npos || !tried_.insert("unrolling").second)
    return false;
  const Arguments limits{"--unroll-count", "65536", "--unroll-stmts", "10000000"};
  append(flags_, limits);
  if (waiving_) append(waiving_->second, limits);
  return true;
}

bool Workarounds::separate_assignments(const std::string& errors) {
  if (errors.find(kMixed) == std::string::npos) return false;
  if (mixing_errors_.empty()) mixing_errors_ = errors;
  if (is_current_) return false;
  std::string edited =
      with_array_assignments(source_, locations_with(errors, ": ... Location of nonblocking"));
  if (edited == source_) return false;
  source_ = std::move(edited);
  return true;
}

bool Workarounds::waive_again() {
  if (!waiving_) return false;
  std::tie(source_, flags_) = *waiving_;
  waiving_.reset();
  mixing_errors_.clear();
  warnings_ =
      "%Warning-BLKANDNBLK: it is waived, so a variable assigned with both = and <= may be "
      "simulated wrongly\n";
  return true;
}

}  // namespace caper::tool::build

#include "tools/lib/build/verilog/source_edits.hpp"
#include "tools/lib/build/verilog/array_writes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "host/base/refusal.hpp"
#include "tools/lib/build/verilog/delays.hpp"
#include "tools/lib/build/verilog/imports.hpp"

namespace caper::tool::build {
namespace {

constexpr std::string_view kMark = "/*caper_mark_";

/// Ends the file's name with a line feed and the number of its source's folder, for the kit.
void pass_folder(VerilogText& text, std::size_t task, Arguments& folders) {
  const std::size_t comma = text.find(task + 2, {","});
  if (text[task + 1] != "(" || text[comma] != "," || folders.empty()) return;
  const std::string folder = (fs::path(folders[0]) / text.file(task)).parent_path();
  if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  text.insert_after(task + 1, "{");
  text.insert_before(
      comma, fmt::format(R"( ,"\n{}"}})", std::ranges::find(folders, folder) - folders.begin()));
}

/// Verilator would apply a scope's control to the whole design, and an old one has none.
void edit_assertion_control(VerilogText& text, std::size_t task, const std::string& top,
                            bool is_current, Marks& marks) {
  const bool has_list = text[task + 1] == "(";
  const std::size_t last = has_list ? text.partner(task + 1) : task;
  const bool is_general = text[task] == "$assertcontrol";
  std::size_t levels = task + 2;
  for (int skipped = 0; is_general && skipped < 3; ++skipped) levels = text.find(levels, {","}) + 1;
  const std::size_t comma = std::min(text.find(levels, {","}), last);
  const std::string scope = text.between(comma + 1, last);
  const bool is_whole =
      levels >= last || ((levels == comma || text.between(levels, comma) == "0 ") &&
                         (scope == " " || scope == top + " "));
  if (is_whole && (is_current || is_general)) return;
  const std::string statement =
      is_whole ? fmt::format(R"($c("Verilated::assertOn({});"))", text[task] == "$asserton")
               : marks.statement(fmt::format(
                     "{}: Verilator can't limit {} to a part of the design, and would apply it to "
                     "every assertion; give those assertions a `disable iff` instead",
                     text.location(task), text[task]));
  text.replace(task, statement);
  for (std::size_t at = task + 1; at <= last; ++at) text.replace(at, "");
}

}  // namespace

std::string Marks::statement(std::string reason) {
  reasons_.push_back(std::move(reason));
  return fmt::format(R"($c("{}{}*/"))", kMark, reasons_.size() - 1);
}

void Marks::refuse_any_in(std::string_view generated) const {
  std::size_t first = reasons_.size();
  for (std::size_t at = 0; (at = generated.find(kMark)) != std::string_view::npos;) {
    generated.remove_prefix(at + kMark.size());
    std::size_t number = first;
    std::from_chars(generated.data(), generated.data() + generated.size(), number);
    first = std::min(first, number);
  }
  if (first < reasons_.size()) refuse("{}", reasons_[first]);
}

EditedSource edit_source(const BuildManifest& manifest, std::string_view verilator_version,
                         bool verilator_is_current) {
  EditedSource edited{.text = {}, .folders = manifest.folders, .marks = {}};
  VerilogText text(manifest.source);
  edited.has_delays = mark_delays(text, edited.marks);
  qualify_imports(text);
  if (verilator_version >= "5.029" && verilator_version < "5.036") separate_array_writes(text);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_one_of(text[at], {"$readmemh", "$readmemb", "$fopen"}))
      pass_folder(text, at, edited.folders);
    if (is_one_of(text[at], {"$assertoff", "$asserton", "$assertkill", "$assertcontrol"})) {
      edit_assertion_control(text, at, manifest.top, verilator_is_current, edited.marks);
    }
  }
  edited.text = text.edited();
  return edited;
}

void refuse_marked_code(const EditedSource& source, const fs::path& directory) {
  std::string generated;
  for (const fs::directory_entry& file : fs::directory_iterator(directory)) {
    if (file.path().extension() == ".cpp") generated += read_file(file);
  }
  source.marks.refuse_any_in(generated);
}

}  // namespace caper::tool::build

#include "tools/lib/build/verilog/imports.hpp"

#include <set>

namespace caper::tool::build {
namespace {

using NamesByScope = std::map<std::string_view, std::set<std::string_view>>;

struct Constants {
  NamesByScope of_package;
  NamesByScope of_file;  ///< Outside packages.
  NamesByScope imported_by_file;
  std::set<std::string_view> outermost;
};

/// The names that the `enum`, `parameter` or `localparam` at this token declares.
std::vector<std::string_view> constants_declared(const VerilogText& text, std::size_t at) {
  std::vector<std::string_view> names;
  if (text[at] == "enum") {
    for (at = text.find(at, {"{", ";"}); text[at] == "{" || text[at] == ",";
         at = text.find(at + 1, {","})) {
      names.push_back(text[at + 1]);
    }
  } else if (is_one_of(text[at], {"parameter", "localparam"})) {
    while (text[at = text.find(at + 1, {"=", ";"})] == "=") names.push_back(text[at - 1]);
  }
  return names;
}

Constants find_constants(const VerilogText& text) {
  Constants constants;
  std::string_view package;
  bool in_module = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == "package") package = text[at + 1];
    if (text[at] == "endpackage") package = {};
    if (is_one_of(text[at], {"module", "interface", "endmodule", "endinterface"}))
      in_module = !text[at].starts_with("end");
    const bool is_outermost = package.empty() && !in_module;
    if (is_outermost && text[at + 1] == "::" && text[at + 2] == "*")
      constants.imported_by_file[text.file(at)].insert(text[at]);
    for (const std::string_view name : constants_declared(text, at)) {
      (package.empty() ? constants.of_file[text.file(at)] : constants.of_package[package])
          .insert(name);
      // A header's constants belong to the file that includes it.
      if (is_outermost && !text.file(at).ends_with('h')) constants.outermost.insert(name);
    }
  }
  return constants;
}

}  // namespace

void qualify_imports(VerilogText& text) {
  Constants constants = find_constants(text);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!constants.outermost.contains(text[at]) || is_one_of(text[at - 1], {".", "::"}) ||
        constants.of_file[text.file(at)].contains(text[at])) {
      continue;
    }
    for (const std::string_view package : constants.imported_by_file[text.file(at)]) {
      if (!constants.of_package[package].contains(text[at])) continue;
      text.insert_before(at, std::string(package) + "::");
      break;
    }
  }
}

}  // namespace caper::tool::build

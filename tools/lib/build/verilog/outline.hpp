// What a piece of Verilog declares and refers to, found from its tokens without parsing it.
// That is enough to order files and pick the top module; Verilator judges the rest.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace caper::tool::build {

using Names = std::set<std::string, std::less<>>;

struct ModuleOutline {
  std::string name;
  Names header;        ///< Every identifier in its port list.
  Names instantiates;  ///< With some declarations' type names among them.
  bool is_interface = false;
};

struct Outline {
  std::vector<ModuleOutline> modules;  ///< Interfaces and primitives too.
  Names packages;
  Names packages_used;
  Names macros;
  Names macros_used;
  Names macros_tested;
  std::vector<std::string> includes;
};

/// Adds to `outline`, so that a file and what it includes can share one.
void add_outline(Outline& outline, std::string_view text);

}  // namespace caper::tool::build

// Finds modules and their headers in a preprocessed source.
#pragma once

#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build {

/// Where the name of that module or interface is declared, or size().
std::size_t module_named(const VerilogText& text, std::string_view name);

/// Past a module's name and imports: its `#`, or else its list of ports.
std::size_t header_lists(const VerilogText& text, std::string_view module);

struct HeaderParameter {
  std::size_t name;
  std::size_t end;
  bool is_type;
};

/// Those that an instance can set.
std::vector<HeaderParameter> header_parameters(const VerilogText& text, std::string_view module);

/// Without the modules and packages that `top` can't be using. What is left stays on its lines.
std::string without_unused_modules(std::string_view source, const std::string& top);

/// For each module that is instantiated but not defined, the FILE:LINE of one instance.
std::map<std::string, std::string> missing_modules(std::string_view source);

}  // namespace caper::tool::build

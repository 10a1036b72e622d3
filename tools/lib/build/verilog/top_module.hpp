// Which of a design's modules is the AFU.
#pragma once

#include "tools/lib/build/verilog/outline.hpp"

namespace caper::tool::build {

struct TopModule {
  std::string name;
  bool has_psl_ports = false;
  Names unused;  ///< The modules that are nowhere inside it.
};

/// The module of a preprocessed design that has the PSL's ports and is inside no other such
/// module, or else the same for AXI's. If `wanted` isn't empty, it is only checked to exist.
TopModule find_top(std::string_view source, const std::string& wanted);

}  // namespace caper::tool::build

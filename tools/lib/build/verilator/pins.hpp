#pragma once

#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/build/verilog/tree_dump.hpp"

namespace caper::tool::build {

/// The top module's ports, with structs and arrays taken apart. `tree` is from after Verilator has
/// worked out the widths, and `header` declares the Verilated class.
std::vector<Pin> read_pins(const std::vector<TreeLine>& tree, std::string_view header);

}  // namespace caper::tool::build

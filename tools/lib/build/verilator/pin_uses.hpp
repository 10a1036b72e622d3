#pragma once

#include "tools/lib/build/axi/binding.hpp"
#include "tools/lib/build/verilog/tree_dump.hpp"

namespace caper::tool::build {

/// Fills in Pin::use, where the design's always blocks leave no doubt. `tree` is a PinReader's.
void find_uses(std::vector<Pin>& pins, const std::vector<TreeLine>& tree);

/// Fills in Pin::timed_ports, from Vivado's attributes in the source of module `top`.
void find_timed_ports(std::vector<Pin>& pins, std::string_view source, const std::string& top);

}  // namespace caper::tool::build

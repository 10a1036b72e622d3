#pragma once

#include "tools/lib/build/verilog/netlist.hpp"
#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build {

/// Refuses a delay on a clock, delays that add up to the time between clock edges, and delays that
/// decide what a divided clock samples. The netlist's labels are those of `text`.
void check_delay_paths(Netlist netlist, const VerilogText& text);

}  // namespace caper::tool::build

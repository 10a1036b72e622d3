#pragma once

#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build {

/// Verilator 5.030 to 5.034 commit adjacent <= to two arrays together, so an earlier write to the
/// second array can win over a later one. This puts an empty statement after each such <=.
void separate_array_writes(VerilogText& text);

}  // namespace caper::tool::build

#pragma once

#include "tools/lib/build/verilog/source_edits.hpp"

namespace caper::tool::build {

/// Verilator ignores # delays here. This marks each that could make a difference at a clock edge:
/// all but those that hold back the value of a register or a wire for part of a cycle.
void mark_delays(VerilogText& text, Marks& marks);

}  // namespace caper::tool::build

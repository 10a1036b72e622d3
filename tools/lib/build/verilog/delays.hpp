// Verilator ignores # delays here, so those that could make a difference at a clock edge are
// refused.
#pragma once

#include "tools/lib/build/verilog/source_edits.hpp"

namespace caper::tool::build {

/// How each such refusal ends.
inline constexpr const char* kDelayAdvice =
    ", and Caper simulates no # delays; write it with a clock's edges, or leave it out with "
    "`ifndef VERILATOR";

/// Marks each delay that makes a block wait. Returns whether there are others, which hold back a
/// value, and which can be judged only in the netlist.
bool mark_delays(VerilogText& text, Marks& marks);

/// A label is a line number that no source has: this, plus the index of a token.
inline constexpr std::size_t kFirstLabel = 100'000'000;

/// Makes a source for the netlist alone. It labels each <=, and each statement whose delay holds
/// back a value. Beside the latter goes `$c(VALUES IN NS, DELAYED NETS)`, with the same label.
void label_delays(VerilogText& text);

}  // namespace caper::tool::build

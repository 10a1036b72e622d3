#pragma once

#include "tools/lib/build/verilog/verilog_text.hpp"

namespace caper::tool::build {

/// Verilator has one scope for all that is outside modules, so a constant that one file declares
/// there hides, in every other file, that of an imported package. This writes PACKAGE::NAME in the
/// files that import the package and don't declare the name.
void qualify_imports(VerilogText& text);

}  // namespace caper::tool::build

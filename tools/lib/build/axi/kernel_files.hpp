// What Vitis and HLS write about a kernel's registers.
#pragma once

#include "host/base/files.hpp"
#include "tools/lib/build/axi/choices.hpp"

namespace caper::tool::build {

KernelChoices read_kernel_xml(const fs::path& file);

/// From the comments of the HLS control modules among a design's files, in Verilog or VHDL. Their
/// names end in `_s_axi`.
KernelChoices read_hls_comments(const std::vector<fs::path>& files);

}  // namespace caper::tool::build

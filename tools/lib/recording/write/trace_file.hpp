#pragma once

#include <memory>

#include "host/instrument/run_block.hpp"
#include "tools/lib/recording/cycle_window.hpp"
#include "tools/lib/recording/write/sink.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::recording {

/// Writes the Trace Event Format, which Perfetto opens.
std::unique_ptr<Sink> trace_file(const fs::path& path, const instrument::RunBlock& run,
                                 CycleWindow window);

}  // namespace caper::tool::recording

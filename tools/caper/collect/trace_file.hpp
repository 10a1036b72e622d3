#pragma once

#include <memory>

#include "collect/sink.hpp"
#include "host/instrument/run_block.hpp"
#include "run/cycle_window.hpp"
#include "system/installation.hpp"

namespace caper::tool {

/// Writes the Trace Event Format, which Perfetto opens.
std::unique_ptr<Sink> trace_file(const fs::path& path, const instrument::RunBlock& run,
                                 CycleWindow window);

}  // namespace caper::tool

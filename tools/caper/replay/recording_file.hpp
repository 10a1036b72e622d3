#pragma once

#include <memory>

#include "collect/sink.hpp"
#include "host/instrument/run_block.hpp"
#include "system/installation.hpp"

namespace caper::tool {

/// Writes what `caper replay` reads.
std::unique_ptr<Sink> recording_file(const fs::path& path, const instrument::RunBlock& run);

}  // namespace caper::tool

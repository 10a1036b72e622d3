#pragma once

#include <memory>

#include "host/instrument/run_block.hpp"
#include "tools/lib/recording/write/sink.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::recording {

/// Writes what `caper replay` reads.
std::unique_ptr<Sink> recording_file(const fs::path& path, const instrument::RunBlock& run);

}  // namespace caper::tool::recording

#pragma once

#include <memory>
#include <span>

#include "host/instrument/byte_rings.hpp"
#include "host/instrument/run_block.hpp"
#include "tools/lib/recording/cycle_window.hpp"
#include "tools/lib/system/installation.hpp"
#include "tools/lib/system/subprocess.hpp"
#include "tools/lib/system/termination.hpp"

namespace caper::tool::recording {

/// Makes a file of what cards put into their rings. A stream is one card from a power-on to the
/// power-off. Any call may refuse, and then no more are made.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  virtual void open(std::uint32_t stream, const instrument::Origin& origin) = 0;
  /// The bytes may end in the middle of an entry. `behind` means that the card will soon be
  /// waiting.
  virtual void take(std::uint32_t stream, std::span<const std::byte> bytes, bool behind) = 0;
  virtual void close(std::uint32_t stream) = 0;
  /// With no termination if `caper` itself was killed.
  virtual void finish(const std::optional<Termination>& termination) = 0;
};

/// Writes the Trace Event Format, which Perfetto opens.
std::unique_ptr<Sink> trace_file(const fs::path& path, const instrument::RunBlock& run,
                                 CycleWindow window);

/// Writes what `caper replay` reads.
std::unique_ptr<Sink> recording_file(const fs::path& path, const instrument::RunBlock& run);

}  // namespace caper::tool::recording

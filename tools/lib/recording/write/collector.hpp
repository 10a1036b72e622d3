#pragma once

#include <memory>

#include "host/base/unique_fd.hpp"
#include "tools/lib/recording/write/sink.hpp"

namespace caper::tool::recording {

/// Null for what is not wanted.
struct Sinks {
  std::unique_ptr<Sink> trace;
  std::unique_ptr<Sink> recording;
};

/// A process that empties the cards' rings into files. It is a process, in a session of its own, so
/// that it writes out the last entries whatever has killed the card, even one inside `caper`.
class Collector {
 public:
  /// Call it while this process has one thread.
  Collector(instrument::ByteRings& rings, Sinks sinks);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector();

  /// Waits for the files to be whole. False if one is not, which has been explained.
  [[nodiscard]] bool finish(const Termination& termination);

 private:
  instrument::ByteRings& rings_;
  UniqueFd socket_;
  pid_t process_ = 0;
};

}  // namespace caper::tool::recording

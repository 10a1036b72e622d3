#pragma once

#include <memory>

#include "host/base/unique_fd.hpp"
#include "host/remote/wire/wire.hpp"

namespace caper::remote {

/// A new Segment, private to the user. It has no name, so nothing is left however its users end,
/// and its size is fixed, so neither can make the other fault.
struct NewSegment {
  /// Throws SystemError.
  NewSegment();

  std::shared_ptr<Segment> mapped;
  /// A file reaches a client in another container too. Where `ulimit -f` forbids one so large,
  /// there is the id of System V shared memory instead.
  UniqueFd file;
  int id = -1;
};

/// From one of those two. It stays mapped for as long as the result is held. Throws SystemError.
std::shared_ptr<Segment> map_segment(int file, int id = -1);

}  // namespace caper::remote

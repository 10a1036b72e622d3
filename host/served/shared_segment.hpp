#pragma once

#include <memory>

#include "runtime/unique_fd.hpp"
#include "served/wire.hpp"

namespace caper::served {

/// A new Segment, private to the user. It has no name, so nothing is left however its users end,
/// and its size is fixed, so neither can make the other fault.
struct NewSegment {
  /// Throws Error.
  NewSegment();

  std::shared_ptr<Segment> mapped;
  /// A file reaches a client in another container too. Where `ulimit -f` forbids one so large,
  /// there is the id of System V shared memory instead.
  runtime::UniqueFd file;
  int id = -1;
};

/// From one of those two. It stays mapped for as long as the result is held. Throws Error.
std::shared_ptr<Segment> map_segment(int file, int id = -1);

}  // namespace caper::served

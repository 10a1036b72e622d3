#pragma once

#include <memory>

#include "runtime/unique_fd.hpp"
#include "served/wire.hpp"

namespace caper::served {

/// A file for one Segment, private to the user. It has no name, so nothing is left however its
/// users end, and its size is sealed, so neither can make the other fault. Throws Error.
runtime::UniqueFd make_segment_file();

/// It stays mapped for as long as the result is held. Throws Error.
std::shared_ptr<Segment> map_segment(int file);

}  // namespace caper::served

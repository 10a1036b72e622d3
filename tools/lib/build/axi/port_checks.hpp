#pragma once

#include "tools/lib/build/axi/interfaces.hpp"

namespace caper::tool::build {

/// The port that an interface is, but for its clock and offset. Refuses missing, reversed and
/// mis-sized signals, naming each.
BoundPort checked_port(const Interface& found);

}  // namespace caper::tool::build

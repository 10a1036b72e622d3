// walk-directed: the twin of hdl/walk/walk_directed_afu.sv.
#include "afu/walk/walk_afu.hpp"

struct DirectedWalk : caper::afu::Walk {
  static constexpr caper::Descriptor kDescriptor{.device = 0x0004, .contexts = 128};
};

CAPER_EXPORT_AFU(DirectedWalk);

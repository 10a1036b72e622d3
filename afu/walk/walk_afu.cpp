// walk: the twin of hdl/walk/walk_afu.sv.
#include "afu/walk/walk_afu.hpp"

using caper::afu::Walk;

CAPER_EXPORT_AFU(Walk);

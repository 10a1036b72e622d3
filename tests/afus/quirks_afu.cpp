#include "tests/afus/quirks_afu.hpp"

CAPER_EXPORT_AFU(Quirks);

// Instantiates the module kit's templates, so that clang-tidy sees them.
#include <Vafu.h>
#include <Vafu__Syms.h>

#include "rtl/verilated_afu.hpp"

template class caper::rtl::VerilatedAfu<Vafu>;

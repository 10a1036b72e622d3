// Instantiates the module kit's templates, so that clang-tidy sees them.
#include <Vafu.h>
#include <Vafu__Syms.h>

#include "afu/rtl/verilated_afu.hpp"

struct Traced : Vafu {
  using Vafu::Vafu;
  void trace(VerilatedFstC* file, int levels);
};

void clear_inputs(Traced& top);

template class caper::rtl::VerilatedAfu<Traced, clear_inputs>;

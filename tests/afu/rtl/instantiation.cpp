// Instantiates the module kit's templates, so that clang-tidy sees them.
#include <Vafu.h>
#include <Vafu__Syms.h>

#include "afu/rtl/capi/adapter.hpp"
#include "afu/rtl/rtl_afu.hpp"
#include "afu/rtl/verilator/verilated_design.hpp"

struct Traced : Vafu {
  using Vafu::Vafu;
  void trace(VerilatedFstC* file, int levels);
};

void clear_inputs(Traced& top);

using Design = caper::rtl::VerilatedDesign<Traced, clear_inputs>;
template class caper::rtl::RtlAfu<Design, caper::rtl::CapiAdapter<Design::Pins>>;

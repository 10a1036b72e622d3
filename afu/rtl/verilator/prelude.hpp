// Comes before Verilator's generated code, and turns some of its calls to the kit.
#pragma once

#include "afu/rtl/verilator/context.hpp"
#include "afu/rtl/verilator/initial_state.hpp"
#include "afu/rtl/verilator/input_files.hpp"

#define VL_READMEM_N ::caper::rtl::read_memory
#define VL_FOPEN_NN ::caper::rtl::open_file

#if VERILATOR_VERSION_INTEGER < 5'052'000
// The routine for up to 32 bits shifts by 32 when it has that many.
#define VL_STREAML_FAST_III(...) static_cast<IData>(VL_STREAML_FAST_QQI(__VA_ARGS__))
#endif

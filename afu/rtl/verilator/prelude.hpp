// Comes before Verilator's generated code, and turns some of its calls to the kit.
#pragma once

#include "afu/rtl/verilator/context.hpp"
#include "afu/rtl/verilator/initial_state.hpp"
#include "afu/rtl/verilator/input_files.hpp"

namespace caper::rtl {
/// Every assertion's message has the time, and Verilator's code for that is long.
[[gnu::noinline]] inline QData design_time() { return VL_TIME_Q(); }
}  // namespace caper::rtl

#undef VL_TIME_Q
#define VL_TIME_Q ::caper::rtl::design_time
#define VL_READMEM_N ::caper::rtl::read_memory
#define VL_FOPEN_NN ::caper::rtl::open_file

// Not every file knows the model's class of symbols, which begins with this base.
#define CAPER_CONTEXT \
  ::caper::rtl::DesignContext::of(reinterpret_cast<VerilatedSyms*>(vlSelf->vlSymsp)->_vm_contextp__)
#define CAPER_STATE CAPER_CONTEXT.steady_state
#define CAPER_EFFECT (CAPER_STATE.had_effect = true)
#define CAPER_WRITE(place) \
  if (VL_UNLIKELY(CAPER_STATE.is_watching)) CAPER_STATE.note_write(&(place), sizeof(place))
#define CAPER_IS_SYMBOLIC VL_UNLIKELY(CAPER_STATE.is_symbolic)
#define CAPER_TRACKER                                              \
  ::caper::rtl::TrendTracker& caper_tracker = CAPER_STATE.tracker; \
  const bool* const caper_varies = caper_tracker.varies.data()

#if VERILATOR_VERSION_INTEGER < 5'052'000
// The routine for up to 32 bits shifts by 32 when it has that many.
#define VL_STREAML_FAST_III(...) static_cast<IData>(VL_STREAML_FAST_QQI(__VA_ARGS__))
#endif

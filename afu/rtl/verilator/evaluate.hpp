// A model's eval() wraps the generated scheduler in bookkeeping for threads, and from Verilator
// 5.052 in a dozen virtual calls: for a small AFU, much of a cycle. These call the scheduler
// itself.
#pragma once

#include <verilated.h>

namespace caper::rtl {

/// Like top.eval(), for a model on one thread that has been evaluated before. With a Verilator
/// whose scheduler isn't known here, it is top.eval().
template <typename Top, typename Root>
[[gnu::always_inline]] inline void evaluate_quickly(Top& top, Root& root) {
  if constexpr (requires { Vafu___024root___eval(&root); }) {
    Vafu___024root___eval(&root);
#if VERILATOR_VERSION_INTEGER == 5'052'000
  } else if constexpr (requires { Vafu___024root___eval_react(&root); }) {
    // Each region runs once all earlier ones have settled, and sends control back to the first.
    // What doesn't settle soon is left to eval(), which knows the user's limit and reports it.
    constexpr int kUsualPasses = 100;
    int passes = 0;
    Vafu___024root___eval_sample(&root);
    while (Vafu___024root___eval_ico(&root, passes == 0)) {
      if (++passes == kUsualPasses) return top.eval();
    }
    while (Vafu___024root___eval_act(&root) || Vafu___024root___eval_inact(&root) ||
           Vafu___024root___eval_nba(&root) || Vafu___024root___eval_obs(&root) ||
           Vafu___024root___eval_react(&root)) {
      if (++passes == kUsualPasses) return top.eval();
    }
    Vafu___024root___eval_postponed(&root);
#endif
  } else {
    top.eval();
  }
}

}  // namespace caper::rtl

#pragma once

extern "C" void caper_lsan_disable() __asm__("__lsan_disable") __attribute__((weak));
extern "C" void caper_lsan_enable() __asm__("__lsan_enable") __attribute__((weak));

namespace caper::rtl {

/// While it lives, what this thread allocates is no leak to a program built with ASan. Verilator
/// joins the names of instances in a buffer for each thread, which it never frees. Its first
/// evaluation makes a queue for the thread too, which a forked child can't free.
class LeakSuppression {
 public:
  LeakSuppression() {
    if (caper_lsan_disable != nullptr) caper_lsan_disable();
  }
  LeakSuppression(const LeakSuppression&) = delete;
  LeakSuppression& operator=(const LeakSuppression&) = delete;
  ~LeakSuppression() {
    if (caper_lsan_enable != nullptr) caper_lsan_enable();
  }
};

}  // namespace caper::rtl

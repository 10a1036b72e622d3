// A program built with TSan doesn't see this library's atomics, so it is told what they order.
#pragma once

extern "C" void caper_tsan_acquire(void*) __asm__("__tsan_acquire") __attribute__((weak));
extern "C" void caper_tsan_release(void*) __asm__("__tsan_release") __attribute__((weak));

namespace caper::runtime::tsan {

inline void acquire(void* object) {
  if (caper_tsan_acquire != nullptr) caper_tsan_acquire(object);
}

inline void release(void* object) {
  if (caper_tsan_release != nullptr) caper_tsan_release(object);
}

}  // namespace caper::runtime::tsan

// A program built with TSan doesn't see this library's atomics, so it is told what they order.
#pragma once

extern "C" void caper_tsan_acquire(void*) __asm__("__tsan_acquire") __attribute__((weak));
extern "C" void caper_tsan_release(void*) __asm__("__tsan_release") __attribute__((weak));
extern "C" void caper_tsan_ignore(const char*, int) __asm__("AnnotateIgnoreWritesBegin")
    __attribute__((weak));
extern "C" void caper_tsan_end_ignore(const char*, int) __asm__("AnnotateIgnoreWritesEnd")
    __attribute__((weak));

namespace caper::tsan {

inline bool is_present() { return caper_tsan_acquire != nullptr; }

inline void acquire(void* object) {
  if (caper_tsan_acquire != nullptr) caper_tsan_acquire(object);
}

inline void release(void* object) {
  if (caper_tsan_release != nullptr) caper_tsan_release(object);
}

/// This thread's reads and writes alike. Calls nest.
inline void ignore_accesses(bool begin) {
  if (caper_tsan_ignore != nullptr)
    (begin ? caper_tsan_ignore : caper_tsan_end_ignore)(__FILE__, __LINE__);
}

}  // namespace caper::tsan

#pragma once

#include <pthread.h>

#include <cstddef>

namespace caper::runtime {

/// Starts a thread that takes none of the program's signals. Throws Error.
pthread_t start_card_thread(void* (*body)(void*), void* argument, std::size_t stack_bytes);

/// For such a thread to call first.
void name_card_thread();

/// For a loop that spins.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// True once main has left by pthread_exit and the program's other threads have ended too.
bool only_card_threads_are_left();

}  // namespace caper::runtime

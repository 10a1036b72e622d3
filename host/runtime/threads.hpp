#pragma once

namespace caper::runtime {

inline constexpr const char* kCardThreadName = "caper-card";

/// True once main has left by pthread_exit and the program's other threads have ended too.
bool only_card_threads_are_left();

}  // namespace caper::runtime

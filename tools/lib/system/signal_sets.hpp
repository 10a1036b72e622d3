// All of it is safe in a signal handler.
#pragma once

#include <csignal>
#include <initializer_list>

namespace caper::tool::inline system {

inline sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

/// For this thread.
inline void unblock_signal(int number) {
  const sigset_t only = signal_set({number});
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
}

/// Has the signal's default effect now, whatever handled or blocked it.
inline void raise_unhandled(int number) {
  std::signal(number, SIG_DFL);
  unblock_signal(number);
  std::raise(number);
}

}  // namespace caper::tool::inline system

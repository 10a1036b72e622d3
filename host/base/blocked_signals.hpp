#pragma once

#include <csignal>

namespace caper::inline base {

/// While it lives, no signal handler runs on this thread.
class BlockedSignals {
 public:
  // Always inlined, because the signal chain must run no copy that a sanitizer has instrumented.
  [[gnu::always_inline]] BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  [[gnu::always_inline]] ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace caper::inline base

#pragma once

#include <unistd.h>

#include <chrono>

#include "host/bindings/python/native/bindings.hpp"

namespace caper::python {

/// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { take_gil(); }

  /// Runs Python's signal handlers, and throws what they raise.
  void check_signals() {
    // A busy Python thread keeps the GIL for 5 ms, which is too long to wait at every layer.
    if (Clock::now() - checked_ < std::chrono::milliseconds(40)) return;
    take_gil();
    const std::exception_ptr raised =
        PyErr_CheckSignals() != 0 ? std::make_exception_ptr(py::error_already_set()) : nullptr;
    thread_ = PyEval_SaveThread();
    checked_ = Clock::now();
    if (raised) std::rethrow_exception(raised);
  }

 private:
  using Clock = std::chrono::steady_clock;

  // An exiting Python ends a daemon thread here, by unwinding it. That would abort in a destructor,
  // and free arrays that the AFU is using, so the thread stops instead. A catch won't do: inside
  // another handler, it aborts too.
  [[gnu::noinline]] void take_gil() {
    struct UnwindBlocker {
      ~UnwindBlocker() {
        while (armed) ::pause();
      }
      bool armed = true;
    } blocker;
    PyEval_RestoreThread(thread_);
    blocker.armed = false;
  }

  PyThreadState* thread_;
  Clock::time_point checked_ = Clock::now();
};

}  // namespace caper::python

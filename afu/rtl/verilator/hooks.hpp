// Keeps Verilator's runtime from printing to the program's stdout or ending its process.
// Every file of a module is compiled with this header included first.
#pragma once

#define VL_USER_FINISH
#define VL_USER_STOP
#define VL_USER_FATAL
#define VL_PRINTF ::caper::rtl::print
#define VL_VPRINTF ::caper::rtl::print_list

#include <cstdarg>

namespace caper::rtl {

/// $display and its kin. They go to stderr, with long runs of one line counted, not repeated.
__attribute__((format(printf, 1, 2))) int print(const char* format, ...);
int print_list(const char* format, va_list arguments);

/// Prints the count that print() still holds back for this thread.
void flush_repeats();

/// Ends the simulation. On one of several threads it returns, and does so after the evaluation.
void fail(const char* message);

/// While on, this thread's $stop, $fatal and $finish do nothing: a design's own checks can't be
/// expected to hold in a random state, before its first reset.
void excuse_stops(bool on);

}  // namespace caper::rtl

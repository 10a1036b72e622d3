// Shares the signals of a crash between this library and the program. Once its handler is in,
// what the program asks for through sigaction is remembered, and played by that handler.
#pragma once

#include <csignal>

namespace caper::memory::signal_chain {

/// False, with nothing installed, if the program's sigaction calls don't reach
/// interposed_sigaction() and can't be made to.
bool install();

/// Whether install() had to rebind those calls, as when this library was loaded by dlopen. The
/// program may then still hold a pointer to the C library's own function.
bool is_rebound();

/// Asks the kernel whether faults still come to this library's handler.
bool handles_faults();

/// Whether the library and the program share this signal.
bool is_shared(int number);

int interposed_sigaction(int number, const struct sigaction* action, struct sigaction* previous);

/// Runs `hook`, which must be safe in a signal handler, before a crash or a signal that the
/// program leaves at its default ends the process.
void before_death(void (*hook)());

/// `is_fatal` unless the program's own handler comes next.
using CrashHook = void (*)(const siginfo_t& info, bool is_fatal);

/// Runs `hook` on the thread that has crashed. Where install() fails, that is only for the signals
/// that the program has left at their default.
void at_crash(CrashHook hook);

/// True if it has dealt with the fault, so that the thread may go on.
using FaultServer = bool (*)(const siginfo_t& info, void* context);

/// Offers each SIGSEGV to `server` first. Where install() fails, that lasts only until the program
/// sets another handler which doesn't pass faults on.
void serve_faults(FaultServer server);

}  // namespace caper::memory::signal_chain

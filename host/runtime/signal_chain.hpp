// Shares SIGSEGV and SIGBUS between the guard and the program. Once the guard's handler is in,
// what the program asks for through sigaction is remembered, and played by that handler.
#pragma once

#include <csignal>

namespace caper::runtime::signal_chain {

/// False, with nothing installed, if the program's sigaction calls don't reach
/// interposed_sigaction(), as when this library was loaded by dlopen.
bool install();

/// Whether the guard and the program share this signal.
bool is_shared(int number);

int interposed_sigaction(int number, const struct sigaction* action, struct sigaction* previous);

/// Runs `hook`, which must be safe in a signal handler, before a crash or a signal that the
/// program leaves at its default ends the process.
void before_death(void (*hook)());

}  // namespace caper::runtime::signal_chain

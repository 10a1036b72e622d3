#pragma once

#include "psl_model/interface/address_space.hpp"

namespace caper::memory {

/// This process's memory, with its real permissions: through guarded loads and stores where the
/// fault handler is shared with the program, and through system calls otherwise.
psl::AddressSpace& own_memory();
/// The same, but never through system calls. Without the handler, a bad address is a crash.
psl::AddressSpace& trusted_memory();

/// The two ways. The first survives a bad address only after signal_chain::install().
psl::AddressSpace& guarded_memory();
psl::AddressSpace& system_call_memory();

}  // namespace caper::memory

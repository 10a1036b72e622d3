#pragma once

#include "psl/address_space.hpp"

namespace caper::runtime {

/// This process's memory, with its real permissions: through guarded loads and stores where the
/// fault handler can be shared with the program, and through system calls otherwise.
psl::AddressSpace& own_memory();

}  // namespace caper::runtime

#pragma once

#include <string>

#include "host/memory/target/target_process.hpp"

namespace caper::tool::launch {

/// Where a symbol of the target's program or libraries lies now, by its own name or its C++ one.
/// The program's comes before a library's, and a global one before a local one. Refuses a symbol
/// that is missing, thread-local or ambiguous.
psl::Address find_symbol(const memory::TargetProcess& process, const std::string& name);

}  // namespace caper::tool::launch

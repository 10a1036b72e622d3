#pragma once

namespace caper::psl {

/// Calls `work(argument)`, which may use the program's addresses as its own. At a bad one the work
/// is abandoned where it stands, with no destructor run, and this returns false. Calls may nest.
using Guard = bool (*)(void (*work)(void*), void* argument);

}  // namespace caper::psl

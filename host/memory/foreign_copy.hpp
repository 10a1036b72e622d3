#pragma once

#include <sys/types.h>

#include "psl_model/interface/range.hpp"

namespace caper::memory {

/// Has the kernel move a range to or from a process. Returns how many bytes it got through.
std::size_t copy_rows(pid_t process, const psl::Range& range);

}  // namespace caper::memory

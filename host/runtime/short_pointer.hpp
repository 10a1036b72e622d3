#pragma once

#include <sys/types.h>

#include <string>

#include "psl_model/interface/axi.hpp"

namespace caper::runtime {

/// The end of a fault's message, if its address may be the low bits of a pointer of that process
/// (0 for this one). Otherwise it is empty.
std::string explain_short_pointer(psl::Address address, const psl::AxiPort& master, pid_t process);

}  // namespace caper::runtime

#pragma once

#include "attach/address.hpp"
#include "attach/loan.hpp"

namespace caper::tool {

/// Runs the commands on standard input until it ends. A bad one ends a script, but not a prompt.
void run_console(ProcessAttachment& attachment, AddressResolver& addresses);

}  // namespace caper::tool

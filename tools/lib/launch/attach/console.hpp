#pragma once

#include "tools/lib/launch/attach/address.hpp"
#include "tools/lib/launch/attach/process_attachment.hpp"

namespace caper::tool::launch {

/// Runs the commands on standard input until it ends. A bad one ends a script, but not a prompt.
void run_console(ProcessAttachment& attachment, AddressResolver& addresses);

}  // namespace caper::tool::launch

#pragma once

#include "attach/address.hpp"
#include "attach/loan.hpp"

namespace caper::tool {

/// Obeys the commands on standard input until it ends. A bad one ends a script, but not a prompt.
void play_host(Loan& loan, Addresses& addresses);

}  // namespace caper::tool

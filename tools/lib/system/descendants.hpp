// The processes below this one. It must be a subreaper for orphans to be among them.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <vector>

namespace caper::tool::inline system {

/// Every live one, but for `excluded` ones and those below them.
std::vector<pid_t> descendants(const std::vector<pid_t>& excluded = {});

/// Sends SIGKILL until none lives, and leaves them unreaped. Gives up on one that won't die.
void kill_descendants(const std::vector<pid_t>& excluded = {});

/// The same, after SIGTERM and up to `grace` for them to end by themselves.
void end_descendants(std::chrono::milliseconds grace, const std::vector<pid_t>& excluded = {});

}  // namespace caper::tool::inline system

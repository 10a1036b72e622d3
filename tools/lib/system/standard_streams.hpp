#pragma once

#include <fcntl.h>
#include <unistd.h>

namespace caper::tool::inline system {

/// Keeps a file that is opened later from taking the place of a closed stream. What is printed to a
/// closed standard output still fails.
inline void reserve_standard_streams() {
  for (int fd = 0; fd <= 2; ++fd) {
    if (::fcntl(fd, F_GETFD) != -1) continue;
    ::open("/dev/null", (fd == STDOUT_FILENO ? O_RDONLY : O_RDWR) | O_CLOEXEC);
  }
}

}  // namespace caper::tool::inline system

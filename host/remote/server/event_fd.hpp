#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>

#include "host/base/error.hpp"
#include "host/base/unique_fd.hpp"

namespace caper::remote::server {

/// Wakes a thread that waits in poll().
class EventFd {
 public:
  EventFd() {
    if (!file_) throw SystemError(errno, "can't make an eventfd: " + errno_text(errno));
  }

  void signal() const { ::eventfd_write(file_.get(), 1); }
  [[nodiscard]] pollfd watch() const { return {.fd = file_.get(), .events = POLLIN, .revents = 0}; }
  void note(const pollfd& watched) const {
    eventfd_t rings = 0;
    if (watched.revents != 0) ::eventfd_read(file_.get(), &rings);
  }

 private:
  UniqueFd file_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace caper::remote::server

#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>

#include "runtime/error.hpp"
#include "runtime/unique_fd.hpp"

namespace caper::server {

/// Wakes a thread that waits in poll().
class Bell {
 public:
  Bell() {
    if (!file_) throw runtime::Error(errno, "can't make an eventfd: " + runtime::errno_text(errno));
  }

  void ring() const { ::eventfd_write(file_.get(), 1); }
  [[nodiscard]] pollfd watch() const { return {.fd = file_.get(), .events = POLLIN, .revents = 0}; }
  void note(const pollfd& watched) const {
    eventfd_t rings = 0;
    if (watched.revents != 0) ::eventfd_read(file_.get(), &rings);
  }

 private:
  runtime::UniqueFd file_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace caper::server

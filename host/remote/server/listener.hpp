#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "host/remote/wire/socket.hpp"

namespace caper::remote::server {

/// A listening socket, private to the user, that is removed when this is destroyed.
class Listener {
 public:
  /// Makes a missing folder, private too. It takes the place of a dead server's socket, and throws
  /// SystemError for a live one's and for any other file.
  explicit Listener(const std::filesystem::path& path);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] int socket() const { return socket_.get(); }

 private:
  std::filesystem::path path_;
  UniqueFd socket_;
  struct stat identity_{};
};

}  // namespace caper::remote::server

#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "served/socket.hpp"

namespace caper::server {

/// A listening socket, private to the user, that is removed when this is destroyed.
class Listener {
 public:
  /// Makes a missing folder, private too. It takes the place of a dead server's socket, and throws
  /// Error for a live one's and for any other file.
  explicit Listener(const std::filesystem::path& path);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] int socket() const { return socket_.get(); }

 private:
  std::filesystem::path path_;
  served::UniqueFd socket_;
  struct stat identity_{};
};

}  // namespace caper::server

#pragma once

#include <vector>

#include "host/base/error.hpp"
#include "host/remote/wire/socket.hpp"
#include "host/remote/wire/wire.hpp"

namespace caper::remote::client {

/// Nothing listens there, or nothing of this version.
struct NoServer : SystemError {
  explicit NoServer(const std::string& message) : SystemError(ENODEV, message) {}
};

/// A client's Hello, and all that the server has answered.
struct Handshake {
  UniqueFd socket;
  Welcome welcome{};
  UniqueFd segment_file;
  std::vector<ContextStatus> contexts;
};

/// Throws NoServer, the server's own SystemError, or EACCES for another user's server.
Handshake shake_hands(const std::string& path, const Hello& hello);

/// All of a server's cards, in order.
std::vector<CardInfo> cards_of_server(const std::string& path);

}  // namespace caper::remote::client

#pragma once

#include <vector>

#include "runtime/error.hpp"
#include "served/socket.hpp"
#include "served/wire.hpp"

namespace caper::served {

/// Nothing listens there, or nothing of this version.
struct NoServer : runtime::Error {
  explicit NoServer(const std::string& message) : Error(ENODEV, message) {}
};

/// A client's Hello, and all that the server has answered.
struct Visit {
  UniqueFd socket;
  Welcome welcome{};
  UniqueFd segment_file;
  std::vector<ContextStatus> contexts;
};

/// Throws NoServer, the server's own Error, or EACCES for another user's server.
Visit visit_server(const std::string& path, const Hello& hello);

/// All of a server's cards, in order.
std::vector<CardFacts> cards_of_server(const std::string& path);

}  // namespace caper::served

#include "host/remote/client/handshake.hpp"

#include <fmt/core.h>

namespace caper::remote::client {
namespace {

constexpr std::chrono::seconds kAnswerLimit{10};

UniqueFd connect_to(const std::string& path) {
  UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) throw SystemError(errno, "can't make a socket: " + errno_text(errno));
  const timeval limit{.tv_sec = kAnswerLimit.count(), .tv_usec = 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  const int error = use_address(::connect, socket.get(), path);
  if (error == ENOENT || error == ECONNREFUSED) {
    throw NoServer(fmt::format("no server listens at {}; start one with `caper serve`", path));
  }
  // A server can reach all of its client's memory, so the client checks as well.
  if (error == EACCES || (error == 0 && peer_of(socket.get()).uid != ::geteuid())) {
    throw SystemError(EACCES,
                      fmt::format("the server at {} belongs to another user, and serves only "
                                  "that user's programs",
                                  path));
  }
  if (error != 0) {
    throw NoServer(fmt::format("can't reach a server at {}: {}", path,
                               error == EAGAIN ? "it doesn't answer" : errno_text(error)));
  }
  return socket;
}

}  // namespace

Handshake shake_hands(const std::string& path, const Hello& hello) {
  Handshake handshake;
  handshake.socket = connect_to(path);
  const int socket = handshake.socket.get();
  const auto receive = [&](auto messages) {
    const int error = receive_bytes(socket, std::as_writable_bytes(messages), kAnswerLimit,
                                    &handshake.segment_file);
    if (error == 0) return;
    throw SystemError(EIO, fmt::format("the server at {} {}", path,
                                       error == ETIMEDOUT ? "doesn't answer" : "has hung up"));
  };
  const Greeting ours = own_greeting();
  send_message(socket, ours);
  send_message(socket, hello);
  Greeting theirs{};
  receive(std::span(&theirs, 1));
  if (!theirs.str().starts_with(kGreetingStart)) {
    throw NoServer(fmt::format("what listens at {} is not a Caper server", path));
  }
  if (theirs.str() != ours.str()) {
    throw NoServer(
        fmt::format("the server at {} is {}, but this is {}; both must be the same "
                    "version",
                    path, on_one_line(theirs.str()), ours.str()));
  }
  receive(std::span(&handshake.welcome, 1));
  if (handshake.welcome.error != 0)
    throw SystemError(handshake.welcome.error, handshake.welcome.reason.str());
  handshake.contexts.resize(std::min(handshake.welcome.contexts, psl::kMaxContexts));
  receive(std::span(handshake.contexts));
  return handshake;
}

std::vector<CardInfo> cards_of_server(const std::string& path) {
  std::vector<CardInfo> cards;
  for (std::size_t count = 1; cards.size() < count;) {
    const Handshake handshake =
        shake_hands(path, {.card = static_cast<std::uint8_t>(cards.size())});
    count = std::min<std::size_t>(handshake.welcome.cards, instrument::kMaxCards);
    cards.push_back(handshake.welcome.facts);
  }
  return cards;
}

}  // namespace caper::remote::client

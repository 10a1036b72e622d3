#include "host/remote/server/server.hpp"

#include <fmt/core.h>

#include "host/remote/wire/shared_segment.hpp"

namespace caper::remote::server {
namespace {

// Beyond that, the one that has been silent longest goes.
constexpr std::size_t kMostCallers = 1024;
constexpr std::size_t kMostInspectors = 1024;
constexpr int kRetryMs = 100;
// In the list for poll(): the stop, the state change and the listener, and then two for each
// client.
constexpr std::size_t kFirstClient = 3;

bool has_hung_up(int socket) {
  pollfd watched{.fd = socket, .events = POLLRDHUP, .revents = 0};
  return ::poll(&watched, 1, 0) > 0;
}

void turn_away(int socket, Welcome welcome, const SystemError& error) {
  welcome.error = error.code();
  welcome.reason.assign(error.what());
  send_message(socket, welcome);
}

}  // namespace

void Server::add_card(const runtime::CardConfig& config, const std::string& spec,
                      const std::string& profile) {
  cards_.emplace_back(config, spec, profile, state_changed_);
}

bool Server::serve(int stop) {
  while (std::ranges::none_of(cards_, &ServedCard::has_ended)) {
    std::vector<pollfd> watched = watch(stop);
    ::poll(watched.data(), watched.size(), out_of_descriptors_ ? kRetryMs : -1);
    if (watched[0].revents != 0) return true;
    state_changed_.note(watched[1]);
    remove_ended_clients(std::span(watched).subspan(kFirstClient));
    accept_clients();
    pending_.remove_if([this](PendingClient& pending) { return receive(pending); });
  }
  return false;
}

std::vector<pollfd> Server::watch(int stop) const {
  std::vector<pollfd> watched{{stop, POLLIN, 0},
                              state_changed_.watch(),
                              {out_of_descriptors_ ? -1 : listener_.socket(), POLLIN, 0}};
  for (const Client& client : clients_) {
    Connection& connection = client.session->connection();
    watched.push_back({connection.is_over() ? -1 : connection.socket(), POLLRDHUP, 0});
    watched.push_back({connection.is_over() ? -1 : client.process.get(), POLLIN, 0});
  }
  for (const PendingClient& pending : pending_) {
    if (pending.received < sizeof pending.opening)
      watched.push_back({pending.socket.get(), POLLIN, 0});
  }
  return watched;
}

void Server::remove_ended_clients(std::span<const pollfd> watched) {
  for (auto client = clients_.begin(); client != clients_.end(); watched = watched.subspan(2)) {
    Session& session = *client->session;
    if (session.retired) {
      if (const auto& slot = session.slot()) client->card->context_table().release(*slot);
      client = clients_.erase(client);
      continue;
    }
    if (watched[0].revents != 0 || watched[1].revents != 0) {
      session.connection().end();
      client->card->arbiter().alert();
    }
    ++client;
  }
}

void Server::accept_clients() {
  for (std::size_t accepted = 0; accepted < kMostCallers / 2; ++accepted) {
    UniqueFd socket(::accept4(listener_.socket(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    out_of_descriptors_ = !socket && errno != EAGAIN;
    if (!socket) return;
    send_message(socket.get(), own_greeting());
    if (peer_of(socket.get()).uid != ::geteuid()) {
      turn_away(socket.get(), {}, SystemError(EACCES, "the server belongs to another user"));
      continue;
    }
    if (pending_.size() == kMostCallers) pending_.pop_front();
    pending_.push_back({.socket = std::move(socket)});
  }
}

bool Server::receive(PendingClient& pending) {
  const auto rest =
      std::as_writable_bytes(std::span(&pending.opening, 1)).subspan(pending.received);
  if (!rest.empty()) {
    const ssize_t got = ::recv(pending.socket.get(), rest.data(), rest.size(), 0);
    if (got <= 0) return got == 0 || errno != EAGAIN;
    pending.received += static_cast<std::size_t>(got);
  }
  if (pending.received < sizeof pending.opening.greeting) return false;
  if (const std::string theirs = pending.opening.greeting.str(); theirs != own_greeting().str()) {
    if (theirs.starts_with(kGreetingStart)) {
      say(fmt::format("a client is refused: it is {}, but this is {}", on_one_line(theirs),
                      own_greeting().str()));
    }
    return true;
  }
  return pending.received == sizeof pending.opening && answer(pending);
}

bool Server::answer(PendingClient& pending) {
  const Hello& hello = pending.opening.hello;
  const int socket = pending.socket.get();
  Welcome welcome{};
  welcome.cards = static_cast<std::uint32_t>(cards_.size());
  try {
    if (hello.kind > Hello::Kind::Inspect || hello.view > runtime::View::Slave) return true;
    if (hello.card >= cards_.size()) {
      throw SystemError(ENODEV, fmt::format("the server has no card{}", hello.card));
    }
    ServedCard& card = *std::next(cards_.begin(), hello.card);
    const bool wants_context =
        hello.kind == Hello::Kind::Open || hello.kind == Hello::Kind::SetMode;
    if (wants_context && is_freeing_a_context(card)) return false;
    if (hello.kind == Hello::Kind::SetMode) card.context_table().set_mode(hello.mode);
    welcome.facts = card.facts();
    welcome.mode = card.context_table().mode();
    if (hello.kind >= Hello::Kind::Open) {
      open_session(pending, card, welcome);
    } else if (hello.kind == Hello::Kind::Status) {
      send_status(socket, card, welcome);
    } else {
      send_message(socket, welcome);
    }
  } catch (const SystemError& error) {
    turn_away(socket, welcome, error);
  }
  return true;
}

// Whoever opens a card just after its last user has gone must find the context free.
bool Server::is_freeing_a_context(const ServedCard& card) const {
  return std::ranges::any_of(clients_, [&card](const Client& client) {
    return client.card == &card && client.session->slot() &&
           has_hung_up(client.session->connection().socket());
  });
}

void Server::open_session(PendingClient& pending, ServedCard& card, Welcome& welcome) {
  const Hello& hello = pending.opening.hello;
  if (clients_.size() >= cards_.size() * psl::kMaxContexts + kMostInspectors) {
    throw SystemError(ENOSPC, "the server has too many clients");
  }
  const NewSegment segment;
  welcome.segment_id = segment.id;
  std::optional<runtime::ContextSlot> slot;
  if (hello.kind == Hello::Kind::Open) slot = welcome.slot = card.context_table().take(hello.view);

  const int socket = pending.socket.get();
  SessionArbiter& arbiter = card.arbiter();
  const auto session =
      std::make_shared<Session>(std::move(pending.socket), segment.mapped, card.name(), slot,
                                [&arbiter] { return arbiter.is_wanted(); });
  const long process = ::syscall(SYS_pidfd_open, peer_of(socket).pid, 0);
  clients_.push_back({&card, session, UniqueFd(static_cast<int>(process))});
  if (!send_message(socket, welcome, segment.file.get())) session->connection().end();
  arbiter.admit(session);
}

void Server::send_status(int socket, const ServedCard& card, Welcome& welcome) const {
  std::vector<ContextStatus> contexts;
  for (const Client& client : clients_) {
    Session& session = *client.session;
    if (client.card == &card && session.slot() && !has_hung_up(session.connection().socket())) {
      contexts.push_back(session.status());
    }
  }
  welcome.contexts = static_cast<std::uint32_t>(contexts.size());
  if (send_message(socket, welcome)) {
    send_bytes(socket, std::as_bytes(std::span(contexts)));
  }
}

bool Server::shut_down() {
  for (const Client& client : clients_) client.session->connection().end();
  bool all = true;
  for (ServedCard& card : cards_) all &= card.stop();
  return all;
}

}  // namespace caper::remote::server

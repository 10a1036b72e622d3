#include "host/remote/server/server.hpp"

#include <fmt/core.h>

#include "host/remote/wire/shared_segment.hpp"

namespace caper::remote::server {
namespace {

// Beyond that, the one that has been silent longest goes.
constexpr std::size_t kMostCallers = 1024;
constexpr std::size_t kMostInspectors = 1024;
constexpr int kRetryMs = 100;
// In the list for poll(): the stop, the news and the listener, and then two for each client.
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
  cards_.emplace_back(config, spec, profile, news_);
}

bool Server::serve(int stop) {
  while (std::ranges::none_of(cards_, &ServedCard::has_ended)) {
    std::vector<pollfd> watched = watch(stop);
    ::poll(watched.data(), watched.size(), out_of_descriptors_ ? kRetryMs : -1);
    if (watched[0].revents != 0) return true;
    news_.note(watched[1]);
    see_clients_go(std::span(watched).subspan(kFirstClient));
    accept_callers();
    callers_.remove_if([this](Caller& caller) { return hear(caller); });
  }
  return false;
}

std::vector<pollfd> Server::watch(int stop) const {
  std::vector<pollfd> watched{
      {stop, POLLIN, 0}, news_.watch(), {out_of_descriptors_ ? -1 : listener_.socket(), POLLIN, 0}};
  for (const Client& client : clients_) {
    ClientLine& line = client.session->line();
    watched.push_back({line.is_over() ? -1 : line.socket(), POLLRDHUP, 0});
    watched.push_back({line.is_over() ? -1 : client.process.get(), POLLIN, 0});
  }
  for (const Caller& caller : callers_) {
    if (caller.received < sizeof caller.opening)
      watched.push_back({caller.socket.get(), POLLIN, 0});
  }
  return watched;
}

void Server::see_clients_go(std::span<const pollfd> watched) {
  for (auto client = clients_.begin(); client != clients_.end(); watched = watched.subspan(2)) {
    Session& session = *client->session;
    if (session.retired) {
      if (const auto& place = session.place()) client->card->seating().give_back(*place);
      client = clients_.erase(client);
      continue;
    }
    if (watched[0].revents != 0 || watched[1].revents != 0) {
      session.line().end();
      client->card->switchboard().alert();
    }
    ++client;
  }
}

void Server::accept_callers() {
  for (std::size_t accepted = 0; accepted < kMostCallers / 2; ++accepted) {
    UniqueFd socket(::accept4(listener_.socket(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    out_of_descriptors_ = !socket && errno != EAGAIN;
    if (!socket) return;
    send_message(socket.get(), own_greeting());
    if (peer_of(socket.get()).uid != ::geteuid()) {
      turn_away(socket.get(), {}, SystemError(EACCES, "the server belongs to another user"));
      continue;
    }
    if (callers_.size() == kMostCallers) callers_.pop_front();
    callers_.push_back({.socket = std::move(socket)});
  }
}

bool Server::hear(Caller& caller) {
  const auto rest = std::as_writable_bytes(std::span(&caller.opening, 1)).subspan(caller.received);
  if (!rest.empty()) {
    const ssize_t got = ::recv(caller.socket.get(), rest.data(), rest.size(), 0);
    if (got <= 0) return got == 0 || errno != EAGAIN;
    caller.received += static_cast<std::size_t>(got);
  }
  if (caller.received < sizeof caller.opening.greeting) return false;
  if (const std::string theirs = caller.opening.greeting.str(); theirs != own_greeting().str()) {
    if (theirs.starts_with(kGreetingStart)) {
      say(fmt::format("a client is refused: it is {}, but this is {}", on_one_line(theirs),
                      own_greeting().str()));
    }
    return true;
  }
  return caller.received == sizeof caller.opening && answer(caller);
}

bool Server::answer(Caller& caller) {
  const Hello& hello = caller.opening.hello;
  const int socket = caller.socket.get();
  Welcome welcome{};
  welcome.cards = static_cast<std::uint32_t>(cards_.size());
  try {
    if (hello.wish > Hello::Wish::Inspect || hello.view > runtime::View::Slave) return true;
    if (hello.card >= cards_.size()) {
      throw SystemError(ENODEV, fmt::format("the server has no card{}", hello.card));
    }
    ServedCard& card = *std::next(cards_.begin(), hello.card);
    const bool wants_context =
        hello.wish == Hello::Wish::Open || hello.wish == Hello::Wish::SetMode;
    if (wants_context && is_freeing_a_context(card)) return false;
    if (hello.wish == Hello::Wish::SetMode) card.seating().set_mode(hello.mode);
    welcome.facts = card.facts();
    welcome.mode = card.seating().mode();
    if (hello.wish >= Hello::Wish::Open) {
      open_session(caller, card, welcome);
    } else if (hello.wish == Hello::Wish::Status) {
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
    return client.card == &card && client.session->place() &&
           has_hung_up(client.session->line().socket());
  });
}

void Server::open_session(Caller& caller, ServedCard& card, Welcome& welcome) {
  const Hello& hello = caller.opening.hello;
  if (clients_.size() >= cards_.size() * psl::kMaxContexts + kMostInspectors) {
    throw SystemError(ENOSPC, "the server has too many clients");
  }
  const NewSegment segment;
  welcome.segment_id = segment.id;
  std::optional<runtime::Place> place;
  if (hello.wish == Hello::Wish::Open) place = welcome.place = card.seating().take(hello.view);

  const int socket = caller.socket.get();
  Switchboard& switchboard = card.switchboard();
  const auto session =
      std::make_shared<Session>(std::move(caller.socket), segment.mapped, card.name(), place,
                                [&switchboard] { return switchboard.is_wanted(); });
  const long process = ::syscall(SYS_pidfd_open, peer_of(socket).pid, 0);
  clients_.push_back({&card, session, UniqueFd(static_cast<int>(process))});
  if (!send_message(socket, welcome, segment.file.get())) session->line().end();
  switchboard.admit(session);
}

void Server::send_status(int socket, const ServedCard& card, Welcome& welcome) const {
  std::vector<ContextStatus> contexts;
  for (const Client& client : clients_) {
    Session& session = *client.session;
    if (client.card == &card && session.place() && !has_hung_up(session.line().socket())) {
      contexts.push_back(session.status());
    }
  }
  welcome.contexts = static_cast<std::uint32_t>(contexts.size());
  if (send_message(socket, welcome)) {
    send_bytes(socket, std::as_bytes(std::span(contexts)));
  }
}

bool Server::shut_down() {
  for (const Client& client : clients_) client.session->line().end();
  bool all = true;
  for (ServedCard& card : cards_) all &= card.stop();
  return all;
}

}  // namespace caper::remote::server

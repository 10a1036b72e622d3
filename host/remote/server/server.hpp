#pragma once

#include <list>

#include "host/remote/server/listener.hpp"
#include "host/remote/server/served_card.hpp"

namespace caper::remote::server {

/// Lets clients in, gives them contexts and sees them go. Its thread never waits for a client or
/// for a card.
class Server {
 public:
  /// These two throw SystemError. Clients that come early wait for serve().
  explicit Server(const std::filesystem::path& socket) : listener_(socket) {}
  void add_card(const runtime::CardConfig& config, const std::string& spec,
                const std::string& profile);

  /// Returns true once `stop` is readable, or false if a card's thread has failed.
  bool serve(int stop);
  /// Ends every session and every card. False if a card hangs: this must then not be destroyed.
  bool shut_down();

 private:
  /// One that has not been answered yet.
  struct PendingClient {
    struct Opening {
      Greeting greeting;
      Hello hello;
    };

    UniqueFd socket;
    Opening opening{};
    std::size_t received = 0;
  };
  struct Client {
    ServedCard* card;
    std::shared_ptr<Session> session;
    /// Its socket may outlive it in a child. Empty if the kernel gives none.
    UniqueFd process;
  };

  [[nodiscard]] std::vector<pollfd> watch(int stop) const;
  void remove_ended_clients(std::span<const pollfd> watched);
  void accept_clients();
  /// False if it has to wait on.
  bool receive(PendingClient& pending);
  bool answer(PendingClient& pending);
  void open_session(PendingClient& pending, ServedCard& card, Welcome& welcome);
  void send_status(int socket, const ServedCard& card, Welcome& welcome) const;
  [[nodiscard]] bool is_freeing_a_context(const ServedCard& card) const;

  Listener listener_;
  EventFd state_changed_;
  std::list<Client> clients_;
  std::list<ServedCard> cards_;
  std::list<PendingClient> pending_;
  bool out_of_descriptors_ = false;
};

}  // namespace caper::remote::server

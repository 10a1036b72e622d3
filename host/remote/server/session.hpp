#pragma once

#include "host/remote/server/client_events.hpp"
#include "host/remote/server/client_memory.hpp"

namespace caper::remote::server {

/// One client of a card: it turns that client's calls into requests that can only concern its own
/// context. For the card's thread, unless it says otherwise.
class Session : public std::enable_shared_from_this<Session> {
 public:
  /// Without a slot, it can only read the descriptor space.
  Session(UniqueFd socket, std::shared_ptr<Segment> segment, const std::string& card_name,
          std::optional<runtime::ContextSlot> slot, std::function<bool()> card_is_wanted);

  /// The next call, or the detach that a client which has gone has left undone. Null if none.
  const runtime::Request* next_request();
  [[nodiscard]] bool has_call();
  void answer(runtime::Reply reply);
  /// The client has gone, and the card is done with it.
  [[nodiscard]] bool is_finished() const { return connection_.is_over() && !attached_; }

  // For any thread.
  Connection& connection() { return connection_; }
  [[nodiscard]] const std::optional<runtime::ContextSlot>& slot() const { return slot_; }
  [[nodiscard]] ContextStatus status();

  /// Set by the card's thread once it no longer uses this.
  std::atomic<bool> retired{false};

 private:
  /// False if it has been answered already.
  bool prepare(const Call& call);

  std::optional<runtime::ContextSlot> slot_;
  pid_t pid_;
  Connection connection_;
  ClientMemory memory_;
  ClientEvents events_{connection_};
  CallRing::Reader calls_{connection_.segment().calls};
  AnswerRing::Writer answers_{connection_.segment().answers};
  runtime::Request request_;
  runtime::Attach attach_;
  psl::Statistics share_;
  psl::Statistics asked_for_;
  std::atomic<bool> attached_{false};
  bool has_attached_ = false;
};

}  // namespace caper::remote::server

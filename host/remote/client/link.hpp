#pragma once

#include <mutex>

#include "host/remote/client/agent.hpp"
#include "host/remote/client/visit.hpp"

namespace caper::remote::client {

/// A client's end of one session. Thread-safe.
class Link {
 public:
  /// Throws SystemError.
  Link(const runtime::CardConfig& card, Visit visit, std::shared_ptr<runtime::Events> events);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  /// Blocks for the reply, which is EIO once the session is over, and in a signal handler that has
  /// interrupted a call.
  runtime::Reply call(const Call& call, psl::Statistics* counts = nullptr);
  Agent& agent() { return agent_; }
  /// In a forked child, which must not keep the session alive.
  void abandon() noexcept { socket_ = {}; }

 private:
  runtime::Reply exchange(const Call& call);
  bool await_answer();
  bool await_agent(const Answer& answer);

  UniqueFd socket_;
  std::shared_ptr<Segment> segment_;
  std::shared_ptr<runtime::Events> events_;
  std::mutex callers_;
  CallRing::Writer calls_{segment_->calls};
  AnswerRing::Reader answers_{segment_->answers};
  Spinner spinner_{std::chrono::microseconds(100)};
  pid_t owner_ = ::getpid();
  Agent agent_;
};

}  // namespace caper::remote::client

#pragma once

#include <mutex>

#include "host/remote/client/handshake.hpp"
#include "host/remote/client/memory_proxy.hpp"

namespace caper::remote::client {

/// A client's end of one session. Thread-safe.
class Connection {
 public:
  /// Throws SystemError.
  Connection(const runtime::CardConfig& card, Handshake handshake,
             std::shared_ptr<runtime::Events> events);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Blocks for the reply, which is EIO once the session is over, and in a signal handler that has
  /// interrupted a call.
  runtime::Reply call(const Call& call, psl::Statistics* counts = nullptr);
  MemoryProxy& proxy() { return proxy_; }
  /// In a forked child, which must not keep the session alive.
  void abandon() noexcept { socket_ = {}; }

 private:
  runtime::Reply exchange(const Call& call);
  bool await_answer();
  bool await_proxy(const Answer& answer);

  UniqueFd socket_;
  std::shared_ptr<Segment> segment_;
  std::shared_ptr<runtime::Events> events_;
  std::mutex callers_;
  CallRing::Writer calls_{segment_->calls};
  AnswerRing::Reader answers_{segment_->answers};
  Spinner spinner_{std::chrono::microseconds(100)};
  pid_t owner_ = ::getpid();
  MemoryProxy proxy_;
};

}  // namespace caper::remote::client

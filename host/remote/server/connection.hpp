#pragma once

#include <poll.h>

#include "host/remote/wire/socket.hpp"
#include "host/remote/wire/wire.hpp"

namespace caper::remote::server {

/// The server's end of a client's socket and segment. Only the card's thread uses the segment.
class Connection {
 public:
  Connection(UniqueFd socket, std::shared_ptr<Segment> segment, std::string name)
      : socket_(std::move(socket)), segment_(std::move(segment)), name_(std::move(name)) {}

  [[nodiscard]] int socket() const { return socket_.get(); }
  [[nodiscard]] Segment& segment() const { return *segment_; }

  /// Any thread may call these two.
  void end();
  [[nodiscard]] bool is_over() const { return over_.load(std::memory_order_relaxed); }
  /// Says why, too.
  void end_for(const ProtocolError& garbage);

  void wake_proxy() const;
  /// For poll(), and for what it has found.
  [[nodiscard]] pollfd watch() const { return {.fd = socket(), .events = POLLIN, .revents = 0}; }
  void note(const pollfd& watched);

  void set_crowded(bool crowded) { segment_->crowded = crowded_ = crowded; }
  [[nodiscard]] bool is_crowded() const { return crowded_; }
  /// Lets the client know this thread's core, and returns it.
  int publish_core() const;

 private:
  UniqueFd socket_;
  std::shared_ptr<Segment> segment_;
  std::string name_;
  std::atomic<bool> over_{false};
  bool crowded_ = false;
};

}  // namespace caper::remote::server

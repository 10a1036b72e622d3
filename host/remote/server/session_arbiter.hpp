#pragma once

#include <mutex>
#include <vector>

#include "host/remote/server/event_fd.hpp"
#include "host/remote/server/session.hpp"

namespace caper::remote::server {

/// The RequestSource of a served card. It takes one call from each session in turn.
class SessionArbiter final : public runtime::RequestSource {
 public:
  /// `retirements` is signalled whenever a session has been retired.
  explicit SessionArbiter(const EventFd& retirements) : retirements_(retirements) {}

  // For any thread.
  void admit(std::shared_ptr<Session> session);
  /// For after a session's connection has been ended.
  void alert() const { wake_up_.signal(); }

  /// Whether a second context is open, the descriptor is asked for, or the card is to stop.
  [[nodiscard]] bool is_wanted();
  bool has_pending() override;
  [[nodiscard]] bool stop_requested() const override { return stop_; }
  const runtime::Request& request() override { return *request_; }
  [[nodiscard]] bool caller_shares_core() const override;
  void answer(const runtime::Reply& reply) override;
  void sleep(std::chrono::nanoseconds limit) override;
  void ask_to_stop() override;

 private:
  void take_arrivals();
  void retire_finished();
  void publish_contention();

  const EventFd& retirements_;
  EventFd wake_up_;
  std::atomic<bool> stop_{false};
  std::atomic<unsigned> contexts_{0};
  std::mutex mutex_;
  std::vector<std::shared_ptr<Session>> arrivals_;
  std::atomic<bool> has_arrivals_{false};

  std::vector<std::shared_ptr<Session>> sessions_;
  std::size_t next_ = 0;
  const runtime::Request power_on_{.kind = runtime::Request::Kind::PowerOn};
  const runtime::Request* request_ = &power_on_;
  Session* caller_ = nullptr;
  std::vector<pollfd> watched_;
};

}  // namespace caper::remote::server

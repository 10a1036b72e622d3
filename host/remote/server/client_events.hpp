#pragma once

#include <deque>

#include "host/remote/server/connection.hpp"

namespace caper::remote::server {

/// A client's events on their way to it. For one that takes none, it keeps no more than Linux does.
class ClientEvents final : public runtime::EventSink {
 public:
  explicit ClientEvents(Connection& connection) : connection_(connection) {}

  void post(const runtime::Event& event) override;
  void note_end() override;
  void close() override { add({.kind = Notice::Kind::Closed}); }
  void relay(const std::string& message) override;
  [[nodiscard]] bool has_waiter() const override { return connection_.segment().awaits_event != 0; }
  [[nodiscard]] bool is_awaited() override;
  [[nodiscard]] bool has_gone() const override { return connection_.is_over(); }

  /// Sends as many of those that had no room as now have.
  void send_backlog();
  [[nodiscard]] std::uint32_t notices_sent() const { return notices_.count(); }

 private:
  void add(const Notice& notice);

  Connection& connection_;
  NoticeRing::Writer notices_{connection_.segment().notices};
  std::deque<Notice> backlog_;
  std::uint64_t messages_ = 0;
  bool ended_ = false;
  std::chrono::steady_clock::time_point last_asked_;
};

}  // namespace caper::remote::server

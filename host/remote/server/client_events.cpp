#include "host/remote/server/client_events.hpp"

#include <utility>

#include "host/runtime/reporter.hpp"

namespace caper::remote::server {

void ClientEvents::post(const runtime::Event& event) {
  Notice notice{
      .kind = static_cast<Notice::Kind>(event.kind), .store = event.store, .value = event.value};
  const auto is_alike = [&notice](const Notice& other) {
    return other.kind == notice.kind &&
           (notice.kind != Notice::Kind::Interrupt || other.value == notice.value);
  };
  if (std::ranges::any_of(backlog_, is_alike)) return;
  notice.text.assign(event.cause);
  add(notice);
}

void ClientEvents::note_end() {
  if (!std::exchange(ended_, true)) add({.kind = Notice::Kind::Ended});
}

void ClientEvents::relay(const std::string& message) {
  if (++messages_ > runtime::kMessagesOfAKind + 1) return;
  Notice notice{.kind = Notice::Kind::Words};
  notice.text.assign(messages_ <= runtime::kMessagesOfAKind ? message
                                                            : "further messages are left out");
  add(notice);
}

bool ClientEvents::is_awaited() {
  constexpr std::chrono::milliseconds kBetweenQuestions{10};
  const auto now = std::chrono::steady_clock::now();
  if (now - last_asked_ >= kBetweenQuestions) {
    last_asked_ = now;
    connection_.segment().asked_if_awaited = 1;
    connection_.wake_proxy();
  }
  return now.time_since_epoch().count() < connection_.segment().awaited_until;
}

void ClientEvents::add(const Notice& notice) {
  if (connection_.is_over()) return;
  backlog_.push_back(notice);
  send_backlog();
}

void ClientEvents::send_backlog() {
  if (backlog_.empty() || connection_.is_over()) return;
  try {
    for (; !backlog_.empty() && notices_.has_room(); backlog_.pop_front()) {
      notices_.push(backlog_.front());
    }
  } catch (const ProtocolError& garbage) {
    return connection_.end_for(garbage);
  }
  notices_.publish();
  connection_.wake_proxy();
}

}  // namespace caper::remote::server

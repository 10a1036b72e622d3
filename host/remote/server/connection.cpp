#include "host/remote/server/connection.hpp"

#include <fmt/core.h>
#include <sched.h>

#include "host/base/error.hpp"

namespace caper::remote::server {

void Connection::end() {
  if (!over_.exchange(true)) ::shutdown(socket(), SHUT_RDWR);
}

void Connection::end_for(const ProtocolError& garbage) {
  if (is_over()) return;
  say(fmt::format("{} is cut off for garbage in its rings: {}", name_, garbage.what()));
  end();
}

void Connection::wake_proxy() const {
  if (segment_->proxy_asleep != 0 && segment_->proxy_asleep.exchange(0) != 0) wake(socket());
}

void Connection::note(const pollfd& watched) {
  if (watched.revents != 0 && !take_wake_ups(socket())) end();
}

int Connection::publish_core() const {
  const int core = sched_getcpu();
  if (segment_->server_core != core) segment_->server_core = core;
  return core;
}

}  // namespace caper::remote::server

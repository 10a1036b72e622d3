#include "host/remote/server/client_line.hpp"

#include <fmt/core.h>
#include <sched.h>

#include "host/base/error.hpp"

namespace caper::remote::server {

void ClientLine::end() {
  if (!over_.exchange(true)) ::shutdown(socket(), SHUT_RDWR);
}

void ClientLine::end_for(const Garbled& garbage) {
  if (is_over()) return;
  say(fmt::format("{} is cut off for garbage in its rings: {}", name_, garbage.what()));
  end();
}

void ClientLine::wake_agent() const {
  if (segment_->agent_asleep != 0 && segment_->agent_asleep.exchange(0) != 0) wake(socket());
}

void ClientLine::note(const pollfd& watched) {
  if (watched.revents != 0 && !take_wake_ups(socket())) end();
}

int ClientLine::tell_core() const {
  const int core = sched_getcpu();
  if (segment_->server_core != core) segment_->server_core = core;
  return core;
}

}  // namespace caper::remote::server

#include "server/client_line.hpp"

#include <fmt/core.h>
#include <sched.h>

#include "runtime/error.hpp"

namespace caper::server {

void ClientLine::end() {
  if (!over_.exchange(true)) ::shutdown(socket(), SHUT_RDWR);
}

void ClientLine::end_for(const served::Garbled& garbage) {
  if (is_over()) return;
  runtime::say(fmt::format("{} is cut off for garbage in its rings: {}", name_, garbage.what()));
  end();
}

void ClientLine::wake_agent() const {
  if (segment_->agent_asleep != 0 && segment_->agent_asleep.exchange(0) != 0)
    served::wake(socket());
}

void ClientLine::note(const pollfd& watched) {
  if (watched.revents != 0 && !served::take_wake_ups(socket())) end();
}

int ClientLine::tell_core() const {
  const int core = sched_getcpu();
  if (segment_->server_core != core) segment_->server_core = core;
  return core;
}

}  // namespace caper::server

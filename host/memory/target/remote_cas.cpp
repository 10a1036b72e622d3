#include "host/memory/target/remote_cas.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>

#include "host/base/blocked_signals.hpp"
#include "host/base/error.hpp"
#include "host/memory/target/memory_map.hpp"
#include "host/memory/target/thread_stopper.hpp"

namespace caper::memory {
namespace {

struct Exchange {
  Access expected;
  Access desired;
};

template <typename Message>
bool send_whole(int socket, const Message& message) {
  return TEMP_FAILURE_RETRY(::send(socket, &message, sizeof message, MSG_NOSIGNAL)) > 0;
}

template <typename Message>
bool receive_whole(int socket, Message& message) {
  return TEMP_FAILURE_RETRY(::recv(socket, &message, sizeof message, 0)) > 0;
}

RemoteCas::Outcome swap_while_stopped(const TargetProcess& process, MemoryMap& map,
                                      Exchange& exchange) {
  RemoteCas::Outcome outcome;
  const ThreadStopper stopped(process);
  outcome.failure.assign(stopped.failure());
  Access now = exchange.expected;
  if (!stopped.failure().empty() || !process.peek(now.address, now.data())) return outcome;
  if (now.bytes != exchange.expected.bytes) return {psl::Commit::Lost};
  map.forget();
  const std::span<std::byte> bytes = exchange.desired.data();
  const psl::Address address = exchange.desired.address;
  const bool stored =
      map.is_writable(address) && ::pwrite(process.memory_file(), bytes.data(), bytes.size(),
                                           static_cast<off_t>(address)) == std::ssize(bytes);
  return {stored ? psl::Commit::Whole : psl::Commit::Denied};
}

[[noreturn]] void be_swapper(const TargetProcess& process, bool may_query, int socket) noexcept {
  ::setsid();
  ::prctl(PR_SET_NAME, "caper-swapper");
  MemoryMap map(process, may_query);
  for (Exchange exchange{}; receive_whole(socket, exchange);) {
    send_whole(socket, swap_while_stopped(process, map, exchange));
  }
  ::_exit(0);
}

}  // namespace

RemoteCas::RemoteCas(const TargetProcess& process, bool may_query) {
  std::array<int, 2> ends{-1, -1};
  const bool connected = ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0;
  socket_ = UniqueFd(ends[0]);
  const UniqueFd other_end(ends[1]);
  // It keeps them blocked, and ends with the socket.
  const BlockedSignals for_the_child;
  process_ = connected ? ::fork() : -1;
  if (process_ < 0) {
    throw SystemError(errno, "can't start a process: " + errno_text(errno));
  }
  if (process_ != 0) return;
  socket_ = {};
  be_swapper(process, may_query, other_end.get());
}

RemoteCas::~RemoteCas() {
  ::shutdown(socket_.get(), SHUT_RDWR);
  TEMP_FAILURE_RETRY(::waitpid(process_, nullptr, 0));
}

RemoteCas::Outcome RemoteCas::swap(const Access& expected, const Access& desired) {
  Outcome outcome;
  if (!send_whole(socket_.get(), Exchange{expected, desired}) ||
      !receive_whole(socket_.get(), outcome)) {
    outcome.failure.assign("the process that stops the target for atomics has been killed");
  }
  return outcome;
}

}  // namespace caper::memory

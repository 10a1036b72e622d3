#include "collect/collector.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "host/base/blocked_signals.hpp"
#include "host/base/error.hpp"
#include "host/base/futex.hpp"
#include "host/base/refusal.hpp"
#include "host/base/shared_memory.hpp"
#include "system/signal_sets.hpp"

namespace caper::tool {
namespace {

using namespace std::chrono_literals;
using instrument::ByteRing;
using instrument::ByteRings;

// Gathering more compresses better, but is lost if the machine goes down.
constexpr auto kLongestWait = 50ms;
// For the program to die too, once `caper` has.
constexpr auto kLastWait = 1s;
constexpr auto kPatience = 10s;

class Drain {
 public:
  Drain(ByteRings& spools, Sinks sinks) : spools_(spools), sinks_(std::move(sinks)) {}

  /// Until `caper` sends the ending or dies. False if a file is incomplete.
  bool run(int socket) {
    Ending ending;
    ssize_t got = 0;
    while ((got = ::recv(socket, &ending, sizeof ending, MSG_DONTWAIT)) < 0 && errno == EAGAIN) {
      go_round();
    }
    const bool told = got == sizeof ending;
    for (const auto end = Clock::now() + kLastWait; !told && go_round() && Clock::now() < end;) {
    }
    for (std::size_t index = 0; index < ByteRings::kCount; ++index) serve(index, true);
    // `caper` has refused to run anything, so older files stay.
    if (!told && spools_.opened == 0) return true;
    for (auto* sink : {&sinks_.trace, &sinks_.recording}) {
      attempt(*sink, [&] { (*sink)->finish(told ? std::optional(ending) : std::nullopt); });
    }
    if (spools_.missed == 0) return whole_;
    say(
        fmt::format("{} cards could not share memory with `caper`, and are left out of "
                    "the trace or recording",
                    spools_.missed.load()));
    return false;
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// The program can write to the shared block, so what matters is kept here.
  struct Reader {
    const std::byte* ring = nullptr;
    std::unique_ptr<Sink>* sink = nullptr;  ///< Null while no stream is open.
    std::uint32_t stream = 0;
    std::uint64_t read = 0;
    Clock::time_point last_taken;
  };

  template <typename Work>
  void attempt(std::unique_ptr<Sink>& sink, Work work) {
    try {
      if (sink) work();
    } catch (const std::exception& error) {
      say_on_one_line(std::string(error.what()) + "; the file ends there");
      sink.reset();
      whole_ = false;
    }
  }

  /// False if no stream is open.
  bool go_round() {
    bool any = false;
    for (std::size_t index = 0; index < ByteRings::kCount; ++index) any |= serve(index, false);
    futex_wait(spools_.wake_ups, rung_, kLongestWait, Sharing::Processes);
    rung_ = spools_.wake_ups;
    return any;
  }

  void make_ring(std::size_t index) {
    ByteRing& spool = spools_.all[index];
    try {
      rings_.push_back(SharedMemory::create(ByteRings::kRingBytes + ByteRings::kOverhang));
      readers_[index].ring = rings_.back().bytes().data();
      spool.memory_id = rings_.back().id() + 1;
    } catch (const SystemError& error) {
      say(error.what());
      spool.memory_id = ByteRing::kNoRing;
    }
    wake_writer(spool);
  }

  static void wake_writer(ByteRing& spool) {
    ++spool.drained;
    futex_wake(spool.drained, Sharing::Processes);
  }

  std::unique_ptr<Sink>& open(std::size_t index) {
    Reader& reader = readers_[index];
    const instrument::Origin origin = spools_.all[index].origin;
    auto& sink = origin.kind == instrument::StreamKind::Trace ? sinks_.trace : sinks_.recording;
    reader = {reader.ring, &sink, spools_.all[index].number, 0, Clock::now()};
    attempt(sink, [&] { sink->open(reader.stream, origin); });
    return sink;
  }

  /// False if no stream is open there now.
  bool serve(std::size_t index, bool last) {
    ByteRing& spool = spools_.all[index];
    if (spool.use == ByteRing::Use::Claimed && spool.memory_id == 0) make_ring(index);
    Reader& reader = readers_[index];
    if (spool.use != ByteRing::Use::Open || reader.ring == nullptr) return false;
    auto& sink = reader.sink != nullptr ? *reader.sink : open(index);
    const bool over = !spool.writer.is_held() || last;
    const std::uint64_t waiting = std::min(spool.written - reader.read, ByteRings::kRingBytes);
    if (!over && waiting < ByteRings::kWakeBytes / 2 &&
        Clock::now() - reader.last_taken < kLongestWait)
      return true;

    for (const std::uint64_t end = reader.read + waiting; reader.read != end;) {
      const std::size_t offset = reader.read % ByteRings::kRingBytes;
      const std::size_t bytes =
          std::min({end - reader.read, ByteRings::kRingBytes - offset, 2 * ByteRings::kWakeBytes});
      const bool behind = !over && spool.written - reader.read > ByteRings::kRingBytes / 2;
      attempt(sink, [&] { sink->take(reader.stream, {reader.ring + offset, bytes}, behind); });
      spool.read = reader.read += bytes;
      wake_writer(spool);
    }
    reader.last_taken = Clock::now();
    if (!over) return true;
    attempt(sink, [&] { sink->close(reader.stream); });
    reader.sink = nullptr;
    // One that outlives the run still has its writer.
    if (!last) spool.use = ByteRing::Use::Free;
    return false;
  }

  ByteRings& spools_;
  std::vector<SharedMemory> rings_;
  Sinks sinks_;
  std::array<Reader, ByteRings::kCount> readers_{};
  std::uint32_t rung_ = 0;
  bool whole_ = true;
};

[[noreturn]] void be_collector(ByteRings& spools, int socket, Sinks sinks) {
  ::setsid();
  ::prctl(PR_SET_NAME, "caper-collector");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ}) {
    std::signal(signal, SIG_IGN);
  }
  // A pipe that nobody reads must not keep this process for ever, once `caper` has gone.
  std::signal(SIGALRM, SIG_DFL);
  std::signal(SIGUSR1, [](int /*signal*/) { ::alarm(kPatience.count()); });
  ::prctl(PR_SET_PDEATHSIG, SIGUSR1);
  spools.collector.acquire();
  bool whole = true;
  ::send(socket, &whole, sizeof whole, 0);
  try {
    whole = Drain(spools, std::move(sinks)).run(socket);
  } catch (const std::exception& error) {
    say_on_one_line(error.what());
    whole = false;
  }
  ::send(socket, &whole, sizeof whole, 0);
  ::_exit(0);
}

std::optional<bool> await_word(const UniqueFd& socket) {
  bool word = false;
  const ssize_t got = TEMP_FAILURE_RETRY(::recv(socket.get(), &word, sizeof word, 0));
  return got == sizeof word ? std::optional(word) : std::nullopt;
}

/// Without limit, unless the run has timed out or someone asks for the end.
bool wait_for_word(const UniqueFd& socket, bool in_a_hurry) {
  const sigset_t stops = signal_set({SIGINT, SIGTERM, SIGHUP});
  const timespec no_time{};
  const BlockedSignals to_be_taken_here;
  pollfd watched{socket.get(), POLLIN, 0};
  for (auto end = std::chrono::steady_clock::now() + kPatience; ::poll(&watched, 1, 100) == 0;) {
    const auto now = std::chrono::steady_clock::now();
    if (!in_a_hurry) end = now + kPatience;
    in_a_hurry |= ::sigtimedwait(&stops, nullptr, &no_time) > 0;
    if (now > end) return false;
  }
  return true;
}

}  // namespace

Collector::Collector(ByteRings& spools, Sinks sinks) : spools_(spools) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    refuse("can't make a socket: {}", errno_text(errno));
  }
  socket_ = UniqueFd(ends[0]);
  spools.traces = sinks.trace != nullptr;
  spools.records = sinks.recording != nullptr;
  spools.collector.initialise();
  process_ = ::fork();
  if (process_ == 0) {
    socket_ = {};
    be_collector(spools, ends[1], std::move(sinks));
  }
  const int error = errno;
  ::close(ends[1]);
  if (!await_word(socket_)) refuse("can't start a process: {}", errno_text(error));
}

Collector::~Collector() {
  socket_ = {};
  if (process_ > 0) ::waitpid(process_, nullptr, 0);
}

bool Collector::finish(const Ending& ending) {
  ::send(socket_.get(), &ending, sizeof ending, MSG_NOSIGNAL);
  spools_.wake_collector();
  const bool answers = wait_for_word(socket_, ending.timed_out || ending.signal != 0);
  if (!answers) ::kill(process_, SIGKILL);
  const std::optional<bool> whole = await_word(socket_);
  if (!whole) {
    say(fmt::format("the trace or recording is unfinished: {}",
                    answers ? "the process that wrote it was killed" : "its file takes no more"));
  }
  ::waitpid(std::exchange(process_, 0), nullptr, 0);
  return whole.value_or(false);
}

}  // namespace caper::tool

#include "tools/lib/sweep/point_runner.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <fstream>
#include <map>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "tools/lib/sweep/inputs.hpp"
#include "tools/lib/sweep/provenance.hpp"
#include "tools/lib/sweep/result.hpp"
#include "tools/lib/system/descendants.hpp"
#include "tools/lib/system/signal_sets.hpp"

namespace caper::tool::sweep {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr milliseconds kTimeToEnd = 3s;
// A scheduler or a shutdown signals processes one by one, and may reach the program first.
constexpr milliseconds kTimeForSignalsToSpread = 1s;
constexpr milliseconds kLockPoll = 50ms;

/// Blocks the signals that stop a sweep, and SIGCHLD, so that they can be waited for.
class Signals {
 public:
  Signals() {
    struct sigaction hang_up{};
    ::sigaction(SIGHUP, nullptr, &hang_up);
    if (hang_up.sa_handler != SIG_IGN) sigaddset(&stops_, SIGHUP);
    all_ = stops_;
    sigaddset(&all_, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &all_, &before_);
  }

  /// The signal that says to stop, or 0 if none came in time.
  [[nodiscard]] int await_stop(milliseconds time) const { return await(stops_, time); }
  /// The same, but a child's end cuts the wait short.
  [[nodiscard]] int await_stop_or_child(milliseconds time = 1h) const { return await(all_, time); }
  void unblock() const { ::sigprocmask(SIG_SETMASK, &before_, nullptr); }

 private:
  static int await(const sigset_t& signals, milliseconds time) {
    const timespec limit{.tv_sec = time / 1s, .tv_nsec = (time % 1s) / 1ns};
    const int number = ::sigtimedwait(&signals, nullptr, &limit);
    return number > 0 && number != SIGCHLD ? number : 0;
  }

  sigset_t stops_ = signal_set({SIGINT, SIGQUIT, SIGTERM});
  sigset_t all_{};
  sigset_t before_{};
};

/// The child gets SIGTERM when this process dies. In a session of its own, it is out of reach of a
/// SIGKILL to this one's group, and a script's `kill 0` goes no further.
pid_t fork_dependant() {
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) refuse("can't start a process: {}", errno_text(errno));
  if (child == 0) {
    ::setsid();
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (::getppid() != parent) ::_exit(1);
  }
  return child;
}

pid_t start_run(const Arguments& command, const fs::path& log, const Signals& signals) {
  const UniqueFd input(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const UniqueFd output(::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!input || !output) refuse("can't write {}: {}", log.string(), errno_text(errno));
  const pid_t child = fork_dependant();
  if (child != 0) return child;
  ::dup2(input.get(), STDIN_FILENO);
  ::dup2(output.get(), STDOUT_FILENO);
  ::dup2(output.get(), STDERR_FILENO);
  signals.unblock();
  ::execv(command[0].c_str(), to_argv(command).data());
  say(fmt::format("can't run {}: {}", command[0], errno_text(errno)));
  ::_exit(2);
}

/// The run's wait status, or nothing if a signal said to stop. Either way, none of it is left.
std::optional<int> wait_for_run(pid_t run, const Signals& signals) {
  // Left unreaped, the run keeps its group's number from being used again.
  const auto has_ended = [run] {
    siginfo_t info{};
    return ::waitid(P_PID, static_cast<id_t>(run), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid == run;
  };
  bool stopped = false;
  while (!stopped && !has_ended()) stopped = signals.await_stop_or_child() != 0;
  if (stopped) {
    ::kill(run, SIGTERM);
    const auto deadline = std::chrono::steady_clock::now() + kTimeToEnd;
    while (!has_ended() && std::chrono::steady_clock::now() < deadline) {
      std::ignore = signals.await_stop_or_child(kLockPoll);
    }
  }
  ::kill(-run, SIGKILL);
  ::kill(run, SIGKILL);
  int status = 0;
  ::waitpid(run, &status, 0);
  kill_descendants();
  while (::waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  return stopped ? std::nullopt : std::optional(status);
}

bool may_be_from_outside(int status) {
  // A shell gives 128 and the signal that ended its command.
  const int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
  return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM ||
         number == SIGKILL;
}

void remove_earlier_attempt(const Folder& folder, const Point& point) {
  fs::remove(folder.statistics(point));
  fs::remove(folder.log(point));
  for (const fs::path& file : fs::directory_iterator(folder.log(point).parent_path())) {
    if (file.extension() == ".draft" || file.extension() == ".partial") fs::remove(file);
  }
}

std::shared_ptr<OpenedFiles> watch_files(const Plan& plan, const fs::path& log) {
  if (auto opened = OpenedFiles::watch()) return opened;
  write_file(log, "caper: without seccomp, of this run's files only those it names are watched\n");
  auto named = std::make_shared<OpenedFiles>();
  for (const std::string& word : plan.workload.program)
    named->note(fs::current_path() / word, O_RDWR);
  return named;
}

std::string first_line_of(const fs::path& log) {
  std::array<char, 512> line{};
  std::ifstream(log).getline(line.data(), line.size());
  return line.data();
}

void run_point(const Folder& folder, const Plan& plan, const Point& point, const Signals& signals) {
  std::optional<Lock> lock;
  while (!(lock = folder.try_lock(point))) {
    if (signals.await_stop(kLockPoll) != 0) return;
  }
  const fs::path statistics = folder.statistics(point);
  const bool has_result = read_result(folder, point).has_value();
  if (has_result && StalenessCheck().why_stale(folder, point).empty()) return;
  check_inputs(folder, plan, point);
  if (has_result) folder.archive(point);
  remove_earlier_attempt(folder, point);
  const std::shared_ptr<OpenedFiles> opened = watch_files(plan, folder.log(point));

  // `caper run` writes statistics however it ends, so they count only once they are renamed.
  const fs::path draft = fs::path(statistics).replace_extension(fmt::format("{}.draft", getpid()));
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Arguments command = run_command_of(plan, point, folder, {"--stats", draft});
  const auto status = wait_for_run(start_run(command, folder.log(point), signals), signals);
  if (!status) return;
  if (signals.await_stop(may_be_from_outside(*status) ? kTimeForSignalsToSpread : 0ms) != 0) return;

  const auto result = read_result(draft);
  if (!result && may_be_from_outside(*status)) return;
  if (!result) {
    refuse("`caper run` gave no statistics for {}, and {} begins: {}", plan.grid.name(point),
           folder.shown(folder.log(point)), first_line_of(folder.log(point)));
  }
  Arguments named_afus;
  for (std::size_t i = plan.workload.afus.size(); i < result->cards.size(); ++i) {
    named_afus.push_back(result->cards[i].afu);
  }
  check_inputs(folder, plan, point, named_afus);
  record_provenance(folder, point, *opened, draft);
  fs::rename(draft, statistics);
}

/// Carries the first refusal from the points' processes to the sweep's.
class ErrorPipe {
 public:
  ErrorPipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK | O_DIRECT) != 0) {
      refuse("can't make a pipe: {}", errno_text(errno));
    }
    out_ = UniqueFd(ends[0]);
    in_ = UniqueFd(ends[1]);
  }

  void send(std::string_view message) const {
    std::ignore =
        ::write(in_.get(), message.data(), std::min<std::size_t>(message.size(), PIPE_BUF));
  }
  [[nodiscard]] std::string receive() const {
    std::string message(PIPE_BUF, '\0');
    const ssize_t size = ::read(out_.get(), message.data(), message.size());
    return message.substr(0, size > 0 ? static_cast<std::size_t>(size) : 0);
  }

 private:
  UniqueFd out_;
  UniqueFd in_;
};

}  // namespace

StopReason run_points(const Folder& folder, const Plan& plan,
                      const std::vector<std::size_t>& indices, std::size_t jobs, const Lock& held,
                      const std::function<void(std::size_t)>& ended) {
  const Signals signals;
  const ErrorPipe errors;
  const auto start = [&](std::size_t index) {
    const pid_t worker = fork_dependant();
    if (worker != 0) return worker;
    if (held) ::close(held.get());
    try {
      run_point(folder, plan, plan.grid.points[index], signals);
    } catch (const std::exception& error) {
      errors.send(error.what());
    }
    ::_exit(0);
  };

  StopReason stop;
  const auto is_stopped = [&stop] { return stop.signal != 0 || !stop.refusal.empty(); };
  std::map<pid_t, std::size_t> running;
  for (auto next = indices.begin();;) {
    for (; !is_stopped() && next != indices.end() && running.size() < jobs; ++next) {
      running.emplace(start(*next), *next);
    }
    if (running.empty()) return stop;
    if (const int number = signals.await_stop_or_child(); stop.signal == 0) stop.signal = number;
    for (pid_t pid = 0; (pid = ::waitpid(-1, nullptr, WNOHANG)) > 0;) {
      if (const auto worker = running.extract(pid)) ended(worker.mapped());
    }
    if (stop.refusal.empty()) stop.refusal = errors.receive();
    // After a refusal, the points under way may still finish well.
    if (stop.signal == 0) continue;
    for (const auto& [worker, index] : running) ::kill(worker, SIGTERM);
  }
}

}  // namespace caper::tool::sweep

#include "system/commands.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cerrno>
#include <map>

#include "runtime/error.hpp"
#include "runtime/unique_fd.hpp"
#include "system/cores.hpp"
#include "system/installation.hpp"
#include "system/refusal.hpp"

namespace caper::tool {
namespace {

using runtime::UniqueFd;

/// A running command. What it prints gathers in memory files, which unlike pipes never fill up.
class Child {
 public:
  explicit Child(const Arguments& command) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output_.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors_.get(), STDERR_FILENO);
    const int error = ::posix_spawnp(&pid_, command.front().c_str(), &actions, nullptr,
                                     to_argv(command).data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
      refuse("can't run {}, which building an AFU needs: {}", command.front(),
             runtime::errno_text(error));
    }
  }

  [[nodiscard]] pid_t pid() const { return pid_; }

  [[nodiscard]] Outcome outcome(int status) const {
    Outcome outcome{.ok = WIFEXITED(status) && WEXITSTATUS(status) == 0,
                    .output = contents(output_),
                    .errors = contents(errors_)};
    if (WIFSIGNALED(status))
      outcome.errors += fmt::format("killed by signal {}\n", WTERMSIG(status));
    return outcome;
  }

 private:
  static std::string contents(const UniqueFd& file) {
    if (static_cast<std::uintmax_t>(::lseek(file.get(), 0, SEEK_END)) > kMaxFileBytes) {
      refuse("the design expands to more than the limit of {} MiB", kMaxFileBytes >> 20);
    }
    return read_file(fmt::format("/proc/self/fd/{}", file.get()));
  }

  UniqueFd output_{::memfd_create("output", MFD_CLOEXEC)};
  UniqueFd errors_{::memfd_create("errors", MFD_CLOEXEC)};
  pid_t pid_ = 0;
};

pid_t wait_for(pid_t pid, int& status) {
  for (;;) {
    const pid_t ended = ::waitpid(pid, &status, 0);
    if (ended > 0) return ended;
    if (errno != EINTR) refuse("lost track of a build step: {}", runtime::errno_text(errno));
  }
}

}  // namespace

Outcome run_command(const Arguments& command) {
  const Child child(command);
  int status = 0;
  wait_for(child.pid(), status);
  return child.outcome(status);
}

Outcome run_commands(const std::vector<Arguments>& commands,
                     const std::function<void(std::size_t)>& finished) {
  const std::size_t width = usable_cores();
  std::map<pid_t, std::pair<std::size_t, Child>> running;
  Outcome result{.ok = true, .output = {}, .errors = {}};
  for (std::size_t next = 0;;) {
    for (; result.ok && next < commands.size() && running.size() < width; ++next) {
      Child child(commands[next]);
      const pid_t pid = child.pid();
      running.emplace(pid, std::pair(next, std::move(child)));
    }
    if (running.empty()) return result;
    int status = 0;
    const auto ended = running.extract(wait_for(-1, status));
    if (ended.empty()) continue;
    Outcome outcome = ended.mapped().second.outcome(status);
    if (outcome.ok) {
      finished(ended.mapped().first);
      if (result.ok) result.errors += outcome.errors;
    } else if (result.ok) {
      result = std::move(outcome);
    }
  }
}

std::vector<char*> to_argv(const Arguments& arguments) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  return argv;
}

}  // namespace caper::tool

#include "tools/lib/system/subprocess.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cerrno>
#include <map>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"
#include "host/base/unique_fd.hpp"
#include "tools/lib/system/cores.hpp"
#include "tools/lib/system/installation.hpp"

namespace caper::tool::inline system {
namespace {

Arguments environment_for(const SpawnOptions& spawn_options) {
  Arguments environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  if (!spawn_options.temporary_directory.empty()) {
    std::erase_if(environment,
                  [](const std::string& entry) { return entry.starts_with("TMPDIR="); });
    environment.push_back("TMPDIR=" + spawn_options.temporary_directory);
  }
  return environment;
}

/// A running command. What it prints gathers in memory files, which unlike pipes never fill up.
class Subprocess {
 public:
  Subprocess(const Arguments& command, const SpawnOptions& spawn_options) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output_.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors_.get(), STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    if (spawn_options.process_group != 0) {
      posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
      posix_spawnattr_setpgroup(&attributes, spawn_options.process_group);
    }
    const int error =
        ::posix_spawnp(&pid_, command.front().c_str(), &actions, &attributes,
                       to_argv(command).data(), to_argv(environment_for(spawn_options)).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
      refuse("can't run {}, which building an AFU needs: {}", command.front(), errno_text(error));
    }
  }

  [[nodiscard]] pid_t pid() const { return pid_; }

  [[nodiscard]] ProcessResult outcome(int status) const {
    ProcessResult outcome{.ok = WIFEXITED(status) && WEXITSTATUS(status) == 0,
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
    if (errno != EINTR) refuse("lost track of a build step: {}", errno_text(errno));
  }
}

}  // namespace

ProcessResult run_process(const Arguments& command, const SpawnOptions& spawn_options) {
  const Subprocess child(command, spawn_options);
  int status = 0;
  wait_for(child.pid(), status);
  return child.outcome(status);
}

ProcessResult run_processes(const std::vector<Arguments>& commands,
                            const std::function<void(std::size_t)>& finished,
                            const SpawnOptions& spawn_options) {
  const std::size_t width = usable_cores();
  std::map<pid_t, std::pair<std::size_t, Subprocess>> running;
  ProcessResult result{.ok = true, .output = {}, .errors = {}};
  for (std::size_t next = 0;;) {
    for (; result.ok && next < commands.size() && running.size() < width; ++next) {
      Subprocess child(commands[next], spawn_options);
      const pid_t pid = child.pid();
      running.emplace(pid, std::pair(next, std::move(child)));
    }
    if (running.empty()) return result;
    int status = 0;
    const auto ended = running.extract(wait_for(-1, status));
    if (ended.empty()) continue;
    ProcessResult outcome = ended.mapped().second.outcome(status);
    if (outcome.ok) {
      finished(ended.mapped().first);
      if (result.ok) result.errors += outcome.errors;
    } else if (result.ok) {
      result = std::move(outcome);
    }
  }
}

std::optional<std::string> find_program(const std::string& program) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(program.find('/') != std::string::npos ? ":"
                             : path != nullptr                      ? path
                                                                    : "/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path file = fs::path(folder) / program;
    std::error_code ignored;
    if (fs::is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0)
      return fs::absolute(file);
  }
  return std::nullopt;
}

std::vector<char*> to_argv(const Arguments& arguments) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  return argv;
}

}  // namespace caper::tool::inline system

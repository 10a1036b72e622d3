#include "tools/lib/build/build_directory.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "host/base/error.hpp"
#include "host/base/refusal.hpp"

namespace caper::tool::build {
namespace {

[[noreturn]] void watch_over_build(int pipe, const fs::path& directory) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  ::setpgid(0, 0);
  ::dup2(pipe, STDIN_FILENO);
  ::closefrom(STDIN_FILENO + 1);
  char unused = 0;
  TEMP_FAILURE_RETRY(::read(STDIN_FILENO, &unused, 1));

  // A group's leader can't leave it, so a child does the rest from outside.
  const pid_t group = ::getpid();
  if (::fork() > 0) ::_exit(0);
  ::setsid();
  ::kill(-group, SIGKILL);
  // A tool may still make a file as it dies.
  constexpr int kTries = 100;
  std::error_code error;
  for (int i = 0; i < kTries && (fs::remove_all(directory, error), error); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  ::_exit(0);
}

}  // namespace

BuildDirectory::BuildDirectory() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) refuse("can't make a pipe: {}", errno_text(errno));
  const UniqueFd watched(ends[0]);
  pipe_ = UniqueFd(ends[1]);
  watchdog_ = ::fork();
  if (watchdog_ < 0) refuse("can't start a process: {}", errno_text(errno));
  if (watchdog_ == 0) watch_over_build(watched.get(), path());
  // Here too, so that the group exists before the first tool joins it.
  ::setpgid(watchdog_, watchdog_);
}

BuildDirectory::~BuildDirectory() {
  ::kill(-watchdog_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(watchdog_, nullptr, 0));
}

}  // namespace caper::tool::build

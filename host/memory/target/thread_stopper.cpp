#include "host/memory/target/thread_stopper.hpp"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <thread>

#include "host/base/error.hpp"

namespace caper::memory {
namespace {

constexpr std::chrono::seconds kStopLimit{5};

}  // namespace

ThreadStopper::ThreadStopper(const TargetProcess& process) : process_(process) {
  // A thread may start another just before it stops.
  while (failure_.empty()) {
    const std::size_t interrupted = interrupt_new_threads();
    if (interrupted == 0) break;
    await_stops(interrupted);
  }
}

ThreadStopper::~ThreadStopper() {
  for (const auto& [thread, signal] : threads_) ::ptrace(PTRACE_DETACH, thread, 0, signal);
}

std::size_t ThreadStopper::interrupt_new_threads() {
  const UniqueFd tasks = process_.open("task");
  std::size_t interrupted = 0;
  std::error_code gone;
  for (std::filesystem::directory_iterator task(fmt::format("/proc/self/fd/{}", tasks.get()), gone),
       end;
       task != end; task.increment(gone)) {
    const pid_t thread = std::stoi(task->path().filename());
    if (threads_.contains(thread)) continue;
    if (::ptrace(PTRACE_SEIZE, thread, 0, 0) == 0) {
      threads_[thread] = 0;
      ::ptrace(PTRACE_INTERRUPT, thread, 0, 0);
      ++interrupted;
      continue;
    }
    const int error = errno;
    // One that is on its way out refuses too.
    if (error != ESRCH &&
        process_.read(fmt::format("task/{}/status", thread).c_str()).find("\nVmSize:") !=
            std::string::npos) {
      failure_ = fmt::format("can't stop process {}: {}; a debugger may have it", process_.pid(),
                             errno_text(error));
    }
  }
  return interrupted;
}

void ThreadStopper::await_stops(std::size_t count) {
  const auto deadline = std::chrono::steady_clock::now() + kStopLimit;
  while (count != 0) {
    int status = 0;
    const pid_t thread = ::waitpid(-1, &status, WNOHANG | __WALL | __WNOTHREAD);
    if (thread < 0) return;
    if (thread == 0) {
      if (std::chrono::steady_clock::now() > deadline) {
        failure_ = fmt::format("process {} has not stopped within {} s", process_.pid(),
                               kStopLimit.count());
        return;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(10));
    } else if (threads_.contains(thread)) {
      --count;
      const bool is_for_a_signal = WIFSTOPPED(status) && status >> 16 == 0;
      if (is_for_a_signal) threads_[thread] = WSTOPSIG(status);
    }
  }
}

}  // namespace caper::memory

#include "tools/lib/system/descendants.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>

#include "tools/lib/system/installation.hpp"

namespace caper::tool::inline system {
namespace {

// One that has changed its user, or waits for a dead disk, outlasts any SIGKILL.
constexpr std::chrono::seconds kKillTimeout{3};
constexpr std::chrono::milliseconds kPollInterval{10};

std::ptrdiff_t threads_of(const fs::path& process) {
  std::ptrdiff_t count = 0;
  std::error_code gone;
  for (fs::directory_iterator task(process / "task", gone); !gone && task != end(task);
       task.increment(gone)) {
    ++count;
  }
  return count;
}

}  // namespace

std::vector<pid_t> descendants(const std::vector<pid_t>& excluded) {
  // With no children, as at most starts, there is no need to read all of /proc.
  siginfo_t unused{};
  if (::waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) != 0) return {};

  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", ignored)) {
    pid_t pid = 0;
    if (!(std::istringstream(entry.path().filename().string()) >> pid)) continue;
    std::string status;
    std::getline(std::ifstream(entry.path() / "stat"), status, '\0');
    // The name in parentheses may hold anything.
    std::istringstream fields(status.substr(status.rfind(')') + 1));
    char state = 'Z';
    pid_t parent = 0;
    fields >> state >> parent;
    // A process whose main thread has left shows as a zombie while its other threads run on.
    const bool live = state != 'Z' || threads_of(entry.path()) > 1;
    if (live && std::ranges::count(excluded, pid) == 0) {
      children.emplace(parent, pid);
    }
  }
  std::vector<pid_t> found{::getpid()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto [first, last] = children.equal_range(found[i]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
  }
  found.erase(found.begin());
  return found;
}

void kill_descendants(const std::vector<pid_t>& excluded) {
  const auto deadline = std::chrono::steady_clock::now() + kKillTimeout;
  // In rounds, as one may fork between the scan and the signal.
  for (auto live = descendants(excluded); !live.empty(); live = descendants(excluded)) {
    for (const pid_t pid : live) ::kill(pid, SIGKILL);
    if (std::chrono::steady_clock::now() >= deadline) return;
    std::this_thread::sleep_for(kPollInterval);
  }
}

void end_descendants(std::chrono::milliseconds grace, const std::vector<pid_t>& excluded) {
  for (const pid_t pid : descendants(excluded)) ::kill(pid, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + grace;
  while (!descendants(excluded).empty() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kPollInterval);
  }
  kill_descendants(excluded);
}

}  // namespace caper::tool::inline system

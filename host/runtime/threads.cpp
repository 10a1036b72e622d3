#include "runtime/threads.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace caper::runtime {

bool only_card_threads_are_left() {
  // This link goes with the main thread. Asking it takes none of the program's descriptors.
  char ignored = 0;
  if (::readlink("/proc/self/exe", &ignored, 1) >= 0) return false;

  bool found = false;
  std::error_code unreadable;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", unreadable)) {
    if (task.path().filename() == std::to_string(::getpid())) continue;
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    if (name != kCardThreadName) return false;
    found = true;
  }
  return found;
}

}  // namespace caper::runtime

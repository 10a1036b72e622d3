#include "runtime/threads.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>

#include "runtime/error.hpp"

namespace caper::runtime {
namespace {

constexpr const char* kCardThreadName = "caper-card";

}  // namespace

pthread_t start_card_thread(void* (*body)(void*), void* argument, std::size_t stack_bytes) {
  // Faults can't be blocked.
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&blocked, fault);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, body, argument);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw Error(error, "can't start the card's thread: " + errno_text(error));
  return thread;
}

void name_card_thread() { pthread_setname_np(pthread_self(), kCardThreadName); }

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

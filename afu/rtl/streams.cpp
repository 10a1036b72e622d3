// The files that a module opens, for a waveform or for $fopen, live in the user's process. A module
// is linked with --wrap, so that its calls to open and close them come here.
#include <pthread.h>
#include <stdio_ext.h>

#include <cstdio>
#include <cstring>
#include <mutex>
#include <vector>

namespace {

struct Streams {
  std::mutex mutex;
  std::vector<FILE*> open;
};

Streams& streams() {
  static auto* const instance = new Streams;
  return *instance;
}

// A forked child's exit would write what is buffered a second time, into the parent's files.
void discard_in_child() {
  for (FILE* stream : streams().open) __fpurge(stream);
  streams().mutex.unlock();
}

__attribute__((constructor)) void watch_forks() {
  streams();
  pthread_atfork([] { streams().mutex.lock(); }, [] { streams().mutex.unlock(); },
                 discard_in_child);
}

FILE* remember(FILE* stream, const char* mode) {
  if (stream == nullptr) return nullptr;
  // So that a log has its last lines however the program ends.
  if (std::strchr(mode, 'b') == nullptr) std::setvbuf(stream, nullptr, _IOLBF, BUFSIZ);
  const std::lock_guard lock(streams().mutex);
  streams().open.push_back(stream);
  return stream;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" {

FILE* __real_fopen64(const char* path, const char* mode);
FILE* __real_tmpfile64();
int __real_fclose(FILE* stream);

FILE* __wrap_fopen64(const char* path, const char* mode) {
  return remember(__real_fopen64(path, mode), mode);
}
FILE* __wrap_fopen(const char* path, const char* mode) { return __wrap_fopen64(path, mode); }
FILE* __wrap_tmpfile64() { return remember(__real_tmpfile64(), "w+b"); }
FILE* __wrap_tmpfile() { return __wrap_tmpfile64(); }

int __wrap_fclose(FILE* stream) {
  const std::lock_guard lock(streams().mutex);
  std::erase(streams().open, stream);
  return __real_fclose(stream);
}
}
// NOLINTEND(bugprone-reserved-identifier)

#include "afu/rtl/verilator/streams.hpp"

#include <pthread.h>
#include <stdio_ext.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace {

struct Stream {
  std::string path;
  pthread_t opener;
};

struct Streams {
  std::mutex mutex;
  std::map<FILE*, Stream> open;
};

thread_local FILE* next_stream = nullptr;
thread_local std::string unwritten_path;

Streams& streams() {
  static auto* const instance = new Streams;
  return *instance;
}

// A forked child's exit would write what is buffered a second time, into the parent's files.
void discard_in_child() {
  for (const auto& stream : streams().open) __fpurge(stream.first);
  streams().mutex.unlock();
}

__attribute__((constructor)) void watch_forks() {
  streams();
  pthread_atfork([] { streams().mutex.lock(); }, [] { streams().mutex.unlock(); },
                 discard_in_child);
}

FILE* remember(FILE* stream, const char* path, const char* mode) {
  if (stream == nullptr) return nullptr;
  // So that a log has its last lines however the program ends.
  if (std::strchr(mode, 'b') == nullptr) std::setvbuf(stream, nullptr, _IOLBF, BUFSIZ);
  const std::lock_guard lock(streams().mutex);
  streams().open[stream] = {path, pthread_self()};
  return stream;
}

void flush(FILE* stream, const std::string& path) {
  if (__fwritable(stream) != 0 && (std::fflush(stream) != 0 || std::ferror(stream) != 0))
    unwritten_path = path;
}

}  // namespace

std::optional<std::string> caper::rtl::read_whole(const std::string& path) {
  FILE* stream = std::fopen(path.c_str(), "rbe");
  if (stream == nullptr) return std::nullopt;
  std::optional<std::string> bytes(std::in_place);
  std::array<char, 65536> block;
  while (std::feof(stream) == 0 && std::ferror(stream) == 0) {
    bytes->append(block.data(), std::fread(block.data(), 1, block.size(), stream));
  }
  const int reason = errno;
  if (std::ferror(stream) != 0) bytes.reset();
  std::fclose(stream);
  errno = reason;
  return bytes;
}

void caper::rtl::open_next_from(std::string_view contents) {
  // With a buffer of its own, which has room for a null at the end.
  next_stream = ::fmemopen(nullptr, contents.size() + 1, "w+");
  if (next_stream == nullptr) throw std::bad_alloc();
  std::fwrite(contents.data(), 1, contents.size(), next_stream);
  std::fseek(next_stream, 0, SEEK_SET);
}

void caper::rtl::require_written_files() {
  const std::lock_guard lock(streams().mutex);
  for (const auto& [stream, about] : streams().open) {
    if (pthread_equal(about.opener, pthread_self()) != 0) flush(stream, about.path);
  }
  if (!unwritten_path.empty())
    throw std::runtime_error("could not write all of " + std::exchange(unwritten_path, {}));
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" {

FILE* __real_fopen64(const char* path, const char* mode);
FILE* __real_tmpfile64();
int __real_fclose(FILE* stream);

FILE* __wrap_fopen64(const char* path, const char* mode) {
  if (next_stream != nullptr) return std::exchange(next_stream, nullptr);
  return remember(__real_fopen64(path, mode), path, mode);
}
FILE* __wrap_fopen(const char* path, const char* mode) { return __wrap_fopen64(path, mode); }
FILE* __wrap_tmpfile64() { return remember(__real_tmpfile64(), "a temporary file", "w+b"); }
FILE* __wrap_tmpfile() { return __wrap_tmpfile64(); }

int __wrap_fclose(FILE* stream) {
  const std::lock_guard lock(streams().mutex);
  if (const auto known = streams().open.extract(stream)) flush(stream, known.mapped().path);
  return __real_fclose(stream);
}
}
// NOLINTEND(bugprone-reserved-identifier)

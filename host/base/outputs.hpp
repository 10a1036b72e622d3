// Output files: each is whole or refused, and none replaces an input. All of it is inline, for the
// libraries and programs that don't link the runtime.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "host/base/refusal.hpp"
#include "host/base/unique_fd.hpp"

namespace caper::inline base {

namespace fs = std::filesystem;

/// With the cause that errno has.
[[noreturn]] inline void refuse_to_write(const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  refuse("can't write {}: {}", path.string(), cause);
}

/// The descriptor that a name such as /dev/stdout or /dev/fd/3 stands for.
inline std::optional<int> descriptor_named(const fs::path& path) {
  const std::string name = path.lexically_normal().string();
  if (name == "/dev/stdout") return STDOUT_FILENO;
  if (name == "/dev/stderr") return STDERR_FILENO;
  if (name == "/dev/stdin") return STDIN_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    int number = 0;
    const char* end = name.data() + name.size();
    if (name.starts_with(folder) && std::from_chars(&name[folder.size()], end, number).ptr == end) {
      return number;
    }
  }
  return std::nullopt;
}

/// A device, a pipe or an open descriptor, which is written to and never replaced.
inline bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || descriptor_named(path);
}

/// A named pipe waits here for its reader.
inline UniqueFd open_stream(const fs::path& path) {
  // Opened afresh, a redirected stream would have its own offset, and be written over.
  const std::optional<int> open = descriptor_named(path);
  UniqueFd file(open ? ::fcntl(*open, F_DUPFD_CLOEXEC, 0)
                     : ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) refuse_to_write(path);
  return file;
}

/// Where its links lead, even if no file is there yet.
inline fs::path final_path(const fs::path& path) {
  fs::path file = fs::weakly_canonical(fs::absolute(path));
  while (fs::is_symlink(file)) {
    file = fs::weakly_canonical(file.parent_path() / fs::read_symlink(file));
  }
  return file;
}

/// All of it, to an open file that a refusal calls `shown`.
inline void write_to(int file, const fs::path& shown, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = ::write(file, contents.data(), contents.size());
    if (written > 0) {
      contents.remove_prefix(static_cast<std::size_t>(written));
    } else if (written < 0 && errno == EAGAIN) {
      pollfd room{.fd = file, .events = POLLOUT, .revents = 0};
      ::poll(&room, 1, -1);
    } else if (written == 0 || errno != EINTR) {
      refuse_to_write(shown);
    }
  }
}

/// A disk or a file server may report a lost write only now.
inline void flush_to_disk(int file, const fs::path& shown) {
  if (::fdatasync(file) != 0 && errno != EINVAL && errno != EROFS) refuse_to_write(shown);
}

/// Readers see the old file until commit(), and then the whole new one, with the old permissions.
/// Links are followed, and a stream is simply written to.
class NewFile {
 public:
  /// `mode` is for a file that doesn't exist yet.
  explicit NewFile(const fs::path& path, mode_t mode = 0666) : shown_(path) {
    if (is_stream(path)) {
      file_ = open_stream(path);
      return;
    }
    target_ = final_path(path);
    std::uint64_t unique = 0;
    if (::getrandom(&unique, sizeof unique, 0) < 0) refuse_to_write(path);
    partial_ = target_.parent_path() / fmt::format(".caper-{:016x}.partial", unique);
    struct stat old{};
    const bool replaces = ::stat(target_.c_str(), &old) == 0;
    file_ = UniqueFd(
        ::open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : mode));
    if (!file_) refuse_to_write(path);
    if (replaces) ::fchmod(file_.get(), old.st_mode & 0777);
  }
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() {
    if (!partial_.empty()) ::unlink(partial_.c_str());
  }

  void write(std::string_view bytes) { write_to(file_.get(), shown_, bytes); }

  void commit() {
    flush_to_disk(file_.get(), shown_);
    if (!partial_.empty() && ::rename(partial_.c_str(), target_.c_str()) != 0) {
      refuse_to_write(shown_);
    }
    partial_.clear();
  }

 private:
  fs::path shown_;
  fs::path target_;
  fs::path partial_;  ///< Empty for a stream, and once committed.
  UniqueFd file_;
};

inline void replace_file(const fs::path& path, std::string_view contents) {
  NewFile file(path);
  file.write(contents);
  file.commit();
}

/// Refuses now what would fail to be written later, leaving an existing file as it is.
inline void require_writable(const fs::path& path) {
  if (path.empty()) refuse("an output file's name is empty");
  if (fs::is_directory(path)) refuse("can't write {}: it is a directory", path.string());
  if (const std::optional<int> open = descriptor_named(path)) {
    const int flags = ::fcntl(*open, F_GETFL);
    if (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY) return;
    refuse("can't write {}: it is not open for writing", path.string());
  }
  if ((fs::exists(path) && ::access(path.c_str(), W_OK) != 0) ||
      (!is_stream(path) && ::access((final_path(path).parent_path() / ".").c_str(), W_OK) != 0)) {
    refuse_to_write(path);
  }
}

}  // namespace caper::inline base

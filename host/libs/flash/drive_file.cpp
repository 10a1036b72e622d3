#include "host/libs/flash/drive_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <caper/flash.hpp>

namespace caper::detail {
namespace {

/// The file's name has to be as durable as its contents will be.
void flush_folder_of(const std::filesystem::path& path) {
  std::error_code ignored;
  const UniqueFd folder(::open(std::filesystem::canonical(path, ignored).parent_path().c_str(),
                               O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder && ::fsync(folder.get()) != 0 && errno != EINVAL)
    throw OpenError(path, "can't flush its folder: " + text_of(errno));
}

/// After a failed flush Linux keeps the bytes that never reached the disk, in pages that it calls
/// clean. Whoever read them would take them for durable, and no later flush would write them.
void drop_page_cache(const UniqueFd& file, const std::filesystem::path& path) {
  const int error =
      ::fdatasync(file.get()) != 0 ? errno : ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  if (error != 0) throw IoError(path, "can't flush it: " + text_of(error), error);
}

}  // namespace

UniqueFd open_exclusive(const std::filesystem::path& path) {
  // Not blocking, in case it is a FIFO.
  UniqueFd opened(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0600));
  // Clear of the standard streams: were one closed, the program's messages would land in the file.
  UniqueFd file(opened ? ::fcntl(opened.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0)
    throw OpenError(path, "can't open it: " + text_of(errno));
  if (!S_ISREG(status.st_mode)) throw OpenError(path, "it is not a regular file");
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK)
      throw BusyError(path, "it is open already, in this or another process");
    throw OpenError(path, "can't lock it: " + text_of(errno));
  }
  if (status.st_size == 0) {
    // As if it were made here. That fails for another user's file, whose mode is theirs to choose.
    ::fchmod(file.get(), 0600);
  } else {
    drop_page_cache(file, path);
  }
  flush_folder_of(path);
  return file;
}

}  // namespace caper::detail

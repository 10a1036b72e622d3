#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <span>

#include "afu/flash/isa/flash_job.hpp"

namespace caper::flash {

/// The file that stands for the flash cells. Each call gives 0 or an errno value. They are made on
/// the card's thread, which takes no signals.
class BackingFile {
 public:
  int open(const Setup& setup) {
    struct stat status{};
    if (setup.process != ::getpid()) return ENXIO;
    if (::fstat(setup.file, &status) != 0) return errno;
    file_ = setup.file;
    bytes_ = status.st_size;
    return 0;
  }

  [[nodiscard]] bool has(std::uint64_t first, std::uint64_t count) const {
    const std::uint64_t blocks =
        (static_cast<std::uint64_t>(bytes_) + kBlockBytes - 1) / kBlockBytes;
    return first <= blocks && count <= blocks - first;
  }

  [[nodiscard]] int read(std::uint64_t block, std::span<std::byte> into) const {
    if (!has(block, into.size() / kBlockBytes)) return ERANGE;
    for (off_t at = offset_of(block); !into.empty();) {
      const ssize_t got = ::pread(file_, into.data(), into.size(), at);
      if (got < 0) return errno;
      if (got == 0) break;
      at += got;
      into = into.subspan(static_cast<std::size_t>(got));
    }
    std::ranges::fill(into, std::byte{});
    return 0;
  }

  int write(std::uint64_t block, std::span<const std::byte> from) {
    if (!has(block, from.size() / kBlockBytes)) return ERANGE;
    for (off_t at = offset_of(block); !from.empty();) {
      const ssize_t put = ::pwrite(file_, from.data(), from.size(), at);
      if (put < 0) return errno;
      bytes_ = std::max(bytes_, at += put);
      from = from.subspan(static_cast<std::size_t>(put));
    }
    return 0;
  }

  [[nodiscard]] int flush() const { return ::fdatasync(file_) == 0 ? 0 : errno; }

  int resize(std::uint64_t blocks) {
    if (blocks > std::numeric_limits<off_t>::max() / kBlockBytes) return EFBIG;
    const off_t bytes = offset_of(blocks);
    const int error = bytes > bytes_ ? ::posix_fallocate(file_, bytes_, bytes - bytes_) : 0;
    // One that has failed may have taken what room there was.
    if (error == 0 && bytes >= bytes_)
      bytes_ = bytes;
    else if (::ftruncate(file_, std::min(bytes, bytes_)) != 0)
      return errno;
    bytes_ = std::min(bytes, bytes_);
    return error;
  }

 private:
  static off_t offset_of(std::uint64_t block) { return static_cast<off_t>(block * kBlockBytes); }

  int file_ = -1;
  off_t bytes_ = 0;
};

}  // namespace caper::flash

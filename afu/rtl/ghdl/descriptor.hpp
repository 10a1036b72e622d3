#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string_view>
#include <system_error>
#include <utility>

#include "afu/rtl/ghdl/channel.hpp"

namespace caper::rtl::ghdl {

inline void require(bool worked, const char* what) {
  if (!worked) throw std::system_error(errno, std::generic_category(), what);
}

/// An open file whose number is above those that GHDL's process gets.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) {
    require(fd >= 0, "can't open a file for GHDL");
    fd_ = ::fcntl(fd, F_DUPFD_CLOEXEC, kPresenceFd + 1);
    ::close(fd);
    require(fd_ >= 0, "can't open a file for GHDL");
  }
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  static Descriptor in_memory() { return Descriptor(::memfd_create("caper-ghdl", MFD_CLOEXEC)); }

  [[nodiscard]] int get() const { return fd_; }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = TEMP_FAILURE_RETRY(::write(fd_, bytes.data(), bytes.size()));
      require(written > 0, "can't write a file for GHDL");
      bytes.remove_prefix(static_cast<std::size_t>(written));
    }
  }

 private:
  int fd_ = -1;
};

/// Zeros, in a file that another process can map or write to.
class SharedFile {
 public:
  explicit SharedFile(std::size_t size) : size_(size) {
    require(::ftruncate(fd(), static_cast<off_t>(size)) == 0, "can't share memory with GHDL");
    memory_ = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), 0);
    require(memory_ != MAP_FAILED, "can't share memory with GHDL");
  }
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile() { ::munmap(memory_, size_); }

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] void* memory() const { return memory_; }

 private:
  Descriptor file_ = Descriptor::in_memory();
  std::size_t size_;
  void* memory_;
};

}  // namespace caper::rtl::ghdl

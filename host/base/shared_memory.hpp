// System V's, since any other kind is a file, and so can't be larger than `ulimit -f` allows.
#pragma once

#include <sys/mman.h>
#include <sys/shm.h>

#include <cerrno>
#include <span>
#include <system_error>
#include <utility>

#include "host/base/blocked_signals.hpp"
#include "host/base/error.hpp"

namespace caper::inline base {

/// Private to the user, and all zeros at first. Only the pages in use take up memory. It goes with
/// its last mapping, so nothing is left however its users end.
class SharedMemory {
 public:
  /// These two throw SystemError.
  static SharedMemory create(std::size_t bytes) {
    const BlockedSignals until_it_is_marked_to_go;
    const int id = ::shmget(IPC_PRIVATE, bytes, 0600 | SHM_NORESERVE);
    if (id < 0) fail("make", errno);
    void* address = ::shmat(id, nullptr, 0);
    const int error = errno;
    ::shmctl(id, IPC_RMID, nullptr);
    if (address == MAP_FAILED) fail("make", error);
    return {id, address, bytes};
  }
  static SharedMemory map(int id) {
    shmid_ds facts{};
    void* address = ::shmctl(id, IPC_STAT, &facts) == 0 ? ::shmat(id, nullptr, 0) : MAP_FAILED;
    if (address == MAP_FAILED) fail("map", errno);
    return {id, address, facts.shm_segsz};
  }

  SharedMemory(SharedMemory&& other) noexcept
      : id_(other.id_), bytes_(std::exchange(other.bytes_, {})) {}
  SharedMemory& operator=(SharedMemory&&) = delete;
  // Unlike shmdt, sanitizers see it.
  ~SharedMemory() {
    if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
  }

  /// For other processes to map it by.
  [[nodiscard]] int id() const { return id_; }
  /// The same as text of one length, as that of a program's arguments moves its stack.
  [[nodiscard]] std::string name() const {
    const std::string digits = std::to_string(id_);
    return std::string(10 - digits.size(), '0') + digits;
  }
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  SharedMemory(int id, void* address, std::size_t size)
      : id_(id), bytes_(static_cast<std::byte*>(address), size) {
    ::madvise(address, size, MADV_DONTDUMP);
  }

  [[noreturn]] static void fail(const std::string& verb, int error) {
    throw SystemError(error, "can't " + verb +
                                 " shared memory: " + std::generic_category().message(error) +
                                 (error == ENOMEM ? "; see `ulimit -v`" : ""));
  }

  int id_;
  std::span<std::byte> bytes_;
};

}  // namespace caper::inline base

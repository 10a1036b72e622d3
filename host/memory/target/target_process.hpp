#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>

#include "host/base/unique_fd.hpp"
#include "psl_model/interface/protocol.hpp"

namespace caper::memory {

/// What decides whether this process may look into another.
struct Permissions {
  uid_t own_user = 0;
  uid_t target_user = 0;
  bool target_is_dumpable = true;
  std::optional<int> yama_scope;
};

/// Why the kernel has refused, and what to do about it.
std::string explain_refusal(const Permissions& permissions);

/// The program that a running process has now. Its files in /proc stay bound to that program's
/// memory, so nothing done through them can reach what an exec or a reused id puts in its place.
class TargetProcess {
 public:
  /// Throws an SystemError that says why not.
  TargetProcess(pid_t pid, bool writable);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool is_writable() const { return writable_; }
  /// Its /proc/PID/mem, which ignores the pages' permissions.
  [[nodiscard]] int memory_file() const { return memory_.get(); }
  [[nodiscard]] UniqueFd open(const char* name) const;
  [[nodiscard]] std::string read(const char* name) const;

  [[nodiscard]] bool is_there() const;
  /// For one that isn't there.
  [[nodiscard]] std::string why_gone() const;
  /// False if it isn't there, or has no access to those bytes.
  [[nodiscard]] bool peek(psl::Address address, std::span<std::byte> into) const;

 private:
  [[noreturn]] void refuse(int error) const;

  pid_t pid_;
  bool writable_;
  UniqueFd folder_;
  UniqueFd memory_;
};

}  // namespace caper::memory

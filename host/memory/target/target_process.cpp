#include "host/memory/target/target_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "host/base/error.hpp"

namespace caper::memory {
namespace {

std::string field_of(const std::string& status, const std::string& name) {
  const std::size_t line = status.find("\n" + name + ":\t");
  if (line == std::string::npos) return {};
  const std::size_t start = line + name.size() + 3;
  return status.substr(start, status.find_first_of("\t\n", start) - start);
}

}  // namespace

std::string explain_refusal(const Permissions& permissions) {
  const int scope = permissions.yama_scope.value_or(0);
  const std::string yama = fmt::format("Yama's kernel.yama.ptrace_scope is {}", scope);
  if (scope >= 3) return yama + ", which forbids it to everyone until the next boot";
  if (permissions.own_user != permissions.target_user) {
    return fmt::format("it belongs to user {}; run as that user, or with CAP_SYS_PTRACE",
                       permissions.target_user);
  }
  if (!permissions.target_is_dumpable) {
    return "it is set-user-ID or has made itself not dumpable, so that takes CAP_SYS_PTRACE";
  }
  if (scope == 0)
    return "it has capabilities that this process lacks, or a security policy forbids it";
  return fmt::format(
      "{}, which allows it only {}; use sudo, or `sysctl kernel.yama.ptrace_scope=0`", yama,
      scope == 1 ? "for a process's own descendants" : "with CAP_SYS_PTRACE");
}

TargetProcess::TargetProcess(pid_t pid, bool writable)
    : pid_(pid),
      writable_(writable),
      folder_(::open(fmt::format("/proc/{}", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (!folder_) refuse(errno);
  memory_ = UniqueFd(::openat(folder_.get(), "mem", (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC));
  if (!memory_) refuse(errno);
  if (!is_there()) refuse(ESRCH);
  // Some containers forbid the call itself.
  std::array<std::byte, 1> byte{};
  errno = 0;
  if (!peek(0, byte) && (errno == EPERM || errno == ENOSYS)) refuse(EPERM);
}

void TargetProcess::refuse(int error) const {
  const std::string status = read("status");
  if (status.empty()) throw SystemError(ESRCH, fmt::format("there is no process {}", pid_));
  if (field_of(status, "VmSize").empty()) {
    throw SystemError(
        ESRCH, fmt::format("process {} has no memory: it has exited, or is a kernel thread", pid_));
  }
  if (error != EACCES && error != EPERM) {
    throw SystemError(error, fmt::format("can't open process {}: {}", pid_, errno_text(error)));
  }
  Permissions permissions{.own_user = ::geteuid(),
                          .target_user = static_cast<uid_t>(std::stoul(field_of(status, "Uid"))),
                          .yama_scope = {}};
  struct stat memory{};
  permissions.target_is_dumpable =
      ::fstatat(folder_.get(), "mem", &memory, 0) != 0 || memory.st_uid == permissions.target_user;
  if (int scope = 0; std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope) {
    permissions.yama_scope = scope;
  }
  throw SystemError(EPERM, fmt::format("no permission to attach to process {}: {}", pid_,
                                       explain_refusal(permissions)));
}

UniqueFd TargetProcess::open(const char* name) const {
  return UniqueFd(::openat(folder_.get(), name, O_RDONLY | O_CLOEXEC));
}

std::string TargetProcess::read(const char* name) const { return read_rest(open(name).get()); }

bool TargetProcess::is_there() const {
  // A bad address is an error, and memory that has gone is the end of the file.
  char byte = 0;
  return ::pread(memory_.get(), &byte, 1, 0) != 0;
}

std::string TargetProcess::why_gone() const {
  const bool has_memory = !field_of(read("status"), "VmSize").empty();
  return fmt::format("process {} has {}", pid_,
                     has_memory ? "called exec, and is another program now" : "exited");
}

bool TargetProcess::peek(psl::Address address, std::span<std::byte> into) const {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  return ::process_vm_readv(pid_, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(into.size()) &&
         is_there();
}

}  // namespace caper::memory

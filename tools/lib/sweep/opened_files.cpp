#include "tools/lib/sweep/opened_files.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <climits>
#include <future>
#include <span>
#include <thread>
#include <vector>

namespace caper::tool::sweep {
namespace {

/// Which arguments of a system call name a file, and how it is used.
struct FileCall {
  static constexpr int kNone = -1;

  int number;
  int folder;
  int path;
  int flags = kNone;
  int fixed_flags = O_RDONLY;
};

constexpr auto kFileCalls = std::to_array<FileCall>({
    {SYS_openat, 0, 1, 2},
    {SYS_openat2, 0, 1, 2},
    {SYS_execve, FileCall::kNone, 0},
    {SYS_renameat2, 2, 3, FileCall::kNone, O_WRONLY},
    {SYS_renameat, 2, 3, FileCall::kNone, O_WRONLY},
#ifdef SYS_open
    {SYS_open, FileCall::kNone, 0, 1},
    {SYS_creat, FileCall::kNone, 0, FileCall::kNone, O_WRONLY},
    {SYS_rename, FileCall::kNone, 1, FileCall::kNone, O_WRONLY},
#endif
});

/// Returns the descriptor that tells of this thread's calls and its children's, or -1.
int install_filter() {
  std::vector<sock_filter> steps{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const FileCall& call : kFileCalls) {
    steps.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ, static_cast<unsigned>(call.number), 0, 1));
    steps.push_back(BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF));
  }
  steps.push_back(BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(steps.size()), steps.data()};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return static_cast<int>(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                    SECCOMP_FILTER_FLAG_NEW_LISTENER |
                                        SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                                        SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
                                    &program));
}

/// As much as can be read. The rest is left as it is.
void copy_from(pid_t thread, std::uint64_t address, std::span<std::byte> into) {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address), into.size()};
  ::process_vm_readv(thread, &local, 1, &remote, 1, 0);
}

fs::path link_of(pid_t thread, const std::string& name) {
  std::error_code gone;
  return fs::read_symlink(fmt::format("/proc/{}/{}", thread, name), gone);
}

std::pair<fs::path, int> file_and_flags(pid_t thread, const seccomp_data& data) {
  const FileCall& call = *std::ranges::find(kFileCalls, data.nr, &FileCall::number);
  std::array<char, PATH_MAX + 1> name{};
  copy_from(thread, data.args[call.path], std::as_writable_bytes(std::span(name).first(PATH_MAX)));
  fs::path file = name.data();
  if (file.is_relative() && !file.empty()) {
    const int folder = call.folder < 0 ? AT_FDCWD : static_cast<int>(data.args[call.folder]);
    file = link_of(thread, folder == AT_FDCWD ? "cwd" : fmt::format("fd/{}", folder)) / file;
  }
  if (call.flags < 0) return {file, call.fixed_flags};
  std::uint64_t flags = data.args[call.flags];
  if (call.number == SYS_openat2) {
    copy_from(thread, flags, std::as_writable_bytes(std::span(&flags, 1)));
  }
  return {file, static_cast<int>(flags)};
}

}  // namespace

std::string stamp_of(const fs::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return {};
  return fmt::format("{}-{}-{}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

std::shared_ptr<OpenedFiles> OpenedFiles::watch() {
  auto files = std::make_shared<OpenedFiles>();
  std::promise<int> listener;
  // First, so that the filter doesn't hold up the thread that answers it.
  std::thread([files, to_come = listener.get_future()]() mutable {
    files->listen(to_come.get());
  }).detach();
  const int descriptor = install_filter();
  listener.set_value(descriptor);
  return descriptor >= 0 ? files : nullptr;
}

void OpenedFiles::listen(int listener) {
  while (listener >= 0) {
    seccomp_notif call{};
    if (::ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
      // The caller has had a signal.
      if (errno == EINTR || errno == ENOENT) continue;
      ::close(listener);
      return;
    }
    if (const auto thread = static_cast<pid_t>(call.pid); thread != ::getpid()) {
      const auto [file, flags] = file_and_flags(thread, call.data);
      note(file, flags);
      // No call names the interpreter of a script.
      note(link_of(thread, "exe"), O_RDONLY);
    }
    seccomp_notif_resp answer{call.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

void OpenedFiles::note(const fs::path& file, int open_flags) {
  if (!file.is_absolute() || (open_flags & O_PATH) != 0) return;
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = files_.try_emplace(file);
  Use& use = entry->second;
  if (is_new) use.first_stamp = stamp_of(file);
  use.may_write |= (open_flags & O_ACCMODE) != O_RDONLY || (open_flags & O_CREAT) != 0;
  use.writes |= (open_flags & O_ACCMODE) == O_WRONLY || (open_flags & O_TRUNC) != 0;
}

std::map<fs::path, OpenedFiles::Use> OpenedFiles::all() const {
  const std::lock_guard lock(mutex_);
  return files_;
}

}  // namespace caper::tool::sweep

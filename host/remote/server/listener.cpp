#include "host/remote/server/listener.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <thread>

#include "host/base/error.hpp"

namespace caper::remote::server {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_path(const fs::path& path, int error, const std::string& why = {}) {
  throw SystemError(error, fmt::format("can't listen at {}: {}", path.string(),
                                       why.empty() ? errno_text(error) : why));
}

UniqueFd new_socket() {
  return UniqueFd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

/// So that of two servers that start at once, one doesn't take the other's socket for a dead one.
/// Anyone may lock a public folder, so it doesn't wait long.
UniqueFd lock_folder(const fs::path& folder) {
  constexpr int kTries = 100;
  UniqueFd file(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (int i = 0; file && i < kTries && ::flock(file.get(), LOCK_EX | LOCK_NB) != 0; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return file;
}

void remove_dead_socket(const fs::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return;
  if (!S_ISSOCK(status.st_mode)) refuse_path(path, EEXIST, "it exists, and is not a socket");
  const int error = use_address(::connect, new_socket().get(), path);
  if (error == 0 || error == EAGAIN)
    refuse_path(path, EADDRINUSE, "a server listens there already");
  if (error != ECONNREFUSED) refuse_path(path, error);
  if (::unlink(path.c_str()) != 0) refuse_path(path, errno);
}

}  // namespace

Listener::Listener(const fs::path& path) : path_(fs::absolute(path)), socket_(new_socket()) {
  fs::path folder;
  for (const fs::path& part : path_.parent_path()) ::mkdir((folder /= part).c_str(), 0700);
  const UniqueFd lock = lock_folder(folder);
  remove_dead_socket(path_);
  // The file gets the socket's mode, so it is never open to others.
  if (!socket_ || ::fchmod(socket_.get(), 0600) != 0) refuse_path(path_, errno);
  if (const int error = use_address(::bind, socket_.get(), path_)) refuse_path(path_, error);
  if (::listen(socket_.get(), SOMAXCONN) != 0) refuse_path(path_, errno);
  ::lstat(path_.c_str(), &identity_);
}

Listener::~Listener() {
  struct stat now{};
  if (::lstat(path_.c_str(), &now) == 0 && now.st_dev == identity_.st_dev &&
      now.st_ino == identity_.st_ino) {
    ::unlink(path_.c_str());
  }
}

}  // namespace caper::remote::server

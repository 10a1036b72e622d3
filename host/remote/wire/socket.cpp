#include "host/remote/wire/socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

namespace caper::remote {
namespace {

/// A message with room for one descriptor.
struct Envelope {
  explicit Envelope(std::span<const std::byte> bytes)
      : content{const_cast<std::byte*>(bytes.data()), bytes.size()} {
    header.msg_iov = &content;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  iovec content;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

int use_address(decltype(&::connect) call, int socket, const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::string name = path;
  UniqueFd folder;
  if (name.size() >= sizeof address.sun_path) {
    const std::filesystem::path whole = std::filesystem::absolute(path);
    folder = UniqueFd(::open(whole.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) return errno;
    name = "/proc/self/fd/" + std::to_string(folder.get()) + "/" + whole.filename().string();
    if (name.size() >= sizeof address.sun_path) return ENAMETOOLONG;
  }
  name.copy(address.sun_path, name.size());
  while (call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

ucred peer_of(int socket) {
  ucred peer{.pid = 0, .uid = ~uid_t{0}, .gid = ~gid_t{0}};
  socklen_t size = sizeof peer;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

bool send_bytes(int socket, std::span<const std::byte> bytes, int file) {
  Envelope envelope(bytes);
  if (file >= 0) {
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof file);
    std::memcpy(CMSG_DATA(rights), &file, sizeof file);
  } else {
    envelope.header.msg_controllen = 0;
  }
  // Not sendmsg(), where a cancelled thread would leave in the middle of a call.
  return ::syscall(SYS_sendmsg, socket, &envelope.header, MSG_DONTWAIT | MSG_NOSIGNAL) ==
         static_cast<long>(bytes.size());
}

int receive_bytes(int socket, std::span<std::byte> bytes, std::chrono::milliseconds limit,
                  UniqueFd* file) {
  using namespace std::chrono_literals;
  // Counted in steps, so that the time for which this process is stopped doesn't count.
  constexpr std::chrono::milliseconds kStep = 100ms;
  while (!bytes.empty()) {
    Envelope envelope(bytes);
    const ssize_t got = ::recvmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got == 0 || (got < 0 && errno != EAGAIN)) return ECONNRESET;
    if (got < 0) {
      if (limit <= 0ms) return ETIMEDOUT;
      pollfd readable{.fd = socket, .events = POLLIN, .revents = 0};
      if (::poll(&readable, 1, static_cast<int>(kStep.count())) == 0) limit -= kStep;
      continue;
    }
    bytes = bytes.subspan(static_cast<std::size_t>(got));
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(rights), sizeof number);
      UniqueFd received(number);
      if (file != nullptr) *file = std::move(received);
    }
  }
  return 0;
}

bool take_wake_ups(int socket) {
  std::array<char, 256> bytes;
  const ssize_t got = ::recv(socket, bytes.data(), bytes.size(), MSG_DONTWAIT);
  return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace caper::remote

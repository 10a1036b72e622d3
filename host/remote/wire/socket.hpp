// The Unix socket between a server and a client. No call here raises SIGPIPE.
#pragma once

#include <sys/socket.h>

#include <chrono>
#include <span>
#include <string>

#include "host/base/unique_fd.hpp"

namespace caper::remote {

/// Calls connect() or bind(), and returns errno or 0. The folder's path may have any length.
int use_address(decltype(&::connect) call, int socket, const std::string& path);

/// The uid is nobody's if the kernel won't say.
ucred peer_of(int socket);

/// With `file`, unless that is -1. It never blocks: false if not all was sent.
bool send_bytes(int socket, std::span<const std::byte> bytes, int file = -1);

template <typename Message>
bool send_message(int socket, const Message& message, int file = -1) {
  return send_bytes(socket, std::as_bytes(std::span(&message, 1)), file);
}

/// Fills `bytes`, and `file` if one comes. Returns 0, ETIMEDOUT, or ECONNRESET at the end.
int receive_bytes(int socket, std::span<std::byte> bytes, std::chrono::milliseconds limit,
                  UniqueFd* file = nullptr);

inline void wake(int socket) { send_message(socket, std::byte{}); }

/// Takes the bytes that have woken this side. False at the end.
bool take_wake_ups(int socket);

}  // namespace caper::remote

#pragma once

#include <caper/kv.hpp>

namespace kv_server {

/// Serves until SIGINT or SIGTERM. With port 0 the system chooses; it is printed either way.
void serve(const std::string& address, std::uint16_t port, const caper::kv::Options& options);

}  // namespace kv_server

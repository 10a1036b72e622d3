// The job of the flash AFU. It is private to caper::Flash.
#pragma once

#include <caper/layout.hpp>

namespace caper::flash {

inline constexpr std::uint16_t kDevice = 0x0006;
inline constexpr std::size_t kBlockBytes = 4096;
inline constexpr unsigned kMostRequests = 256;

/// Times are in cycles.
struct Setup {
  std::int32_t process = 0;
  std::int32_t file = -1;
  std::uint64_t queue_depth = 1;
  std::uint64_t read_latency = 0;
  std::uint64_t write_latency = 0;
  std::uint64_t flush_latency = 0;
  std::uint64_t read_interval = 0;
  std::uint64_t write_interval = 0;
};

enum class Operation : std::uint8_t { Open, Read, Write, Flush, Resize };

struct Request {
  Operation operation = Operation::Open;
  /// From 0. Jobs are fetched side by side, so they don't arrive in the order that a flush needs.
  std::uint64_t number = 0;
  std::uint64_t first_block = 0;
  std::uint64_t blocks = 0;
  HostPtr<void> buffer{};  ///< For Open, a Setup.
};

struct Result {
  std::int32_t error = 0;  ///< An errno value.
};

using Job = caper::Job<Request, Result>;

}  // namespace caper::flash

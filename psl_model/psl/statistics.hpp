#pragma once

#include <array>
#include <cstdint>

namespace caper::psl {

/// Plain counters, so that they can live in memory shared with another process.
struct Statistics {
  std::uint64_t cycles = 0;
  std::uint64_t busy_cycles = 0;  ///< With at least one command in flight.
  std::uint64_t commands = 0;
  std::uint64_t responses = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t mmio_reads = 0;  ///< Descriptor accesses are not counted.
  std::uint64_t mmio_writes = 0;
  std::uint64_t interrupts = 0;
  std::uint64_t faults = 0;
  std::uint64_t afu_errors = 0;
  std::uint64_t violations = 0;
};

struct Counter {
  const char* name;
  std::uint64_t Statistics::* value;
};

/// The names are fields of the statistics file, so they never change.
inline constexpr std::array kCounters{
    Counter{"cycles", &Statistics::cycles},
    Counter{"busy_cycles", &Statistics::busy_cycles},
    Counter{"commands", &Statistics::commands},
    Counter{"responses", &Statistics::responses},
    Counter{"bytes_read", &Statistics::bytes_read},
    Counter{"bytes_written", &Statistics::bytes_written},
    Counter{"mmio_reads", &Statistics::mmio_reads},
    Counter{"mmio_writes", &Statistics::mmio_writes},
    Counter{"interrupts", &Statistics::interrupts},
    Counter{"faults", &Statistics::faults},
    Counter{"afu_errors", &Statistics::afu_errors},
    Counter{"violations", &Statistics::violations},
};
static_assert(kCounters.size() * sizeof(std::uint64_t) == sizeof(Statistics));

}  // namespace caper::psl

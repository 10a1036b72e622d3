#include "psl_model/interface/descriptor.hpp"

#include <algorithm>

#include "psl_model/interface/protocol.hpp"

namespace caper::psl {
namespace {

constexpr std::uint64_t kHeaderBytesRead = 16;

/// A 56-bit length field, in bytes. It saturates rather than wraps.
std::uint64_t length(std::uint64_t word, std::uint64_t unit) {
  const std::uint64_t units = word & 0x00FF'FFFF'FFFF'FFFF;
  return std::min(units, ~std::uint64_t{0} / unit) * unit;
}

bool reachable(std::uint64_t offset, std::uint64_t bytes) {
  return offset % 8 == 0 && offset <= kMmioBytes && bytes <= kMmioBytes - offset;
}

}  // namespace

const char* Descriptor::directed_flaw() const {
  if (processes == 0) return "num_of_processes is 0";
  const bool fit = window_bytes <= kMmioBytes && reachable(window_offset, window_bytes * processes);
  return needs_windows && !fit ? "the per-process windows don't fit in the 64 MiB of MMIO space"
                               : nullptr;
}

const char* Descriptor::flaw() const {
  constexpr std::uint64_t kSpaceBytes = std::uint64_t{4} << 20;
  const auto fits = [](std::uint64_t offset, std::uint64_t count, std::uint64_t bytes) {
    return offset <= kSpaceBytes && bytes <= (kSpaceBytes - offset) / count;
  };
  if (!directed() && processes != 1) return "num_of_processes is not 1, in dedicated mode";
  if (records != 0) {
    if (record_bytes == 0) return "it has configuration records, but their length is 0";
    if (record_offset % 256 != 0) return "the records' offset is not a multiple of 256";
    if (!fits(record_offset, records, record_bytes)) return "the records end past 4 MiB";
  }
  if (needs_windows && !needs_registers) return "at offset 0x30, bit 6 is set without bit 7";
  if (!needs_windows && window_bytes != 0) return "at offset 0x30, a length is given without bit 6";
  if (needs_windows && window_offset % 4096 != 0) {
    return "the windows' offset is not a multiple of 4 KiB";
  }
  if (error_buffer_bytes != 0) {
    if (error_buffer_offset % 4096 != 0)
      return "the error buffer's offset is not a multiple of 4 KiB";
    if (!fits(error_buffer_offset, 1, error_buffer_bytes))
      return "the error buffer ends past 4 MiB";
  }
  return nullptr;
}

bool Descriptor::has_record(std::uint64_t index) const {
  return index < records && record_bytes <= kMmioBytes &&
         reachable(record_offset, index * record_bytes + kHeaderBytesRead);
}

bool Descriptor::has_error_buffer() const {
  return error_buffer_bytes != 0 && reachable(error_buffer_offset, error_buffer_bytes);
}

Descriptor read_descriptor(const DescriptorReader& read) {
  Descriptor descriptor;
  const std::uint64_t first = read(0x00);
  descriptor.interrupts = static_cast<std::uint16_t>(first >> 48);
  descriptor.processes = static_cast<std::uint16_t>(first >> 32);
  descriptor.records = static_cast<std::uint16_t>(first >> 16);
  descriptor.programming_model = static_cast<std::uint16_t>(first);
  descriptor.record_bytes = length(read(0x20), 256);
  descriptor.record_offset = read(0x28);
  const std::uint64_t problem_state = read(0x30);
  descriptor.needs_windows = ((problem_state >> 57) & 1) != 0;
  descriptor.needs_registers = ((problem_state >> 56) & 1) != 0;
  descriptor.window_bytes = length(problem_state, 4096);
  descriptor.window_offset = read(0x38);
  descriptor.error_buffer_bytes = length(read(0x40), 4096);
  descriptor.error_buffer_offset = read(0x48);
  return descriptor;
}

ConfigurationRecord read_record(const Descriptor& descriptor, std::uint64_t index,
                                const DescriptorReader& read) {
  const auto offset =
      static_cast<std::uint32_t>(descriptor.record_offset + index * descriptor.record_bytes);
  // Unlike the descriptor around it, a record is little-endian.
  const std::uint64_t ids = __builtin_bswap64(read(offset));
  const std::uint64_t classes = __builtin_bswap64(read(offset + 8));
  return {.vendor = static_cast<std::uint16_t>(ids),
          .device = static_cast<std::uint16_t>(ids >> 16),
          .revision = static_cast<std::uint8_t>(classes),
          .class_code = static_cast<std::uint32_t>(classes >> 8) & 0xFF'FFFF};
}

}  // namespace caper::psl

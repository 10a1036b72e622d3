#pragma once

#include <cstdint>
#include <functional>

namespace caper::psl {

/// Reads the big-endian doubleword at a byte offset of the descriptor space.
using DescriptorReader = std::function<std::uint64_t(std::uint32_t offset)>;

/// The start of a PCI configuration header.
struct ConfigurationRecord {
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;
  std::uint8_t revision = 0;
  std::uint32_t class_code = 0;
};

/// The AFU descriptor, with every length in bytes.
struct Descriptor {
  std::uint16_t interrupts = 0;
  std::uint16_t processes = 0;
  std::uint16_t records = 0;
  std::uint16_t programming_model = 0;
  std::uint64_t record_bytes = 0;
  std::uint64_t record_offset = 0;
  bool needs_registers = false;
  bool needs_windows = false;
  std::uint64_t window_bytes = 0;
  std::uint64_t window_offset = 0;
  std::uint64_t error_buffer_bytes = 0;
  std::uint64_t error_buffer_offset = 0;

  [[nodiscard]] bool dedicated() const { return (programming_model & 0x0010) != 0; }
  [[nodiscard]] bool directed() const { return (programming_model & 0x0004) != 0; }
  [[nodiscard]] bool time_sliced() const { return (programming_model & 0x0001) != 0; }

  /// Why Linux would refuse directed mode, or null.
  [[nodiscard]] const char* directed_flaw() const;

  /// The first thing in it that IBM's manual forbids, or null.
  [[nodiscard]] const char* flaw() const;

  /// False also if the descriptor puts it beyond the reach of ha_mmad.
  [[nodiscard]] bool has_record(std::uint64_t index) const;
  [[nodiscard]] bool has_error_buffer() const;
};

Descriptor read_descriptor(const DescriptorReader& read);
/// For an index that has_record() accepts.
ConfigurationRecord read_record(const Descriptor& descriptor, std::uint64_t index,
                                const DescriptorReader& read);

}  // namespace caper::psl

// What a C++ AFU tells `caper run --twin` about its jobs. It is not installed.
#pragma once

#include <cstdint>

namespace caper {

/// The last doubleword of the AFU's configuration record, where PCI leaves the meaning to a device.
/// A write to it makes the AFU's own registers little-endian, as those of a twin with AXI ports
/// are.
struct TwinTraits {
  static constexpr std::uint32_t kDescriptorOffset = 0x1F8;

  bool is_job_afu = false;  ///< It follows caper/afu/job.h.
  bool begins_with_query = false;
  std::uint16_t unchecked_offset = 0;
  std::uint32_t unchecked_bytes = 0;
};
static_assert(sizeof(TwinTraits) == sizeof(std::uint64_t));

}  // namespace caper

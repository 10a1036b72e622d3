#pragma once

#include <xrt/xrt_bo.h>

#include <caper/axi.hpp>

class xrt::bo_impl {
 public:
  std::span<std::byte> host;
  /// The same bytes, unless those are the program's own and the design can't reach them.
  std::span<std::byte> device;
  std::shared_ptr<const caper::HostBuffer> allocation;  ///< Null if there is none.
  bo::flags flags;
  memory_group group;
};

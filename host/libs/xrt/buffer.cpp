#include "host/libs/xrt/buffer.hpp"

#include <fmt/format.h>

#include <cstring>

#include "host/libs/xrt/device.hpp"

namespace xrt {
namespace {

using caper::xrt_support::required;

std::shared_ptr<bo_impl> make_buffer(xclDeviceHandle handle, void* own, std::size_t size,
                                     bo::flags flags, memory_group group) {
  if (size == 0) throw std::invalid_argument("caper: an xrt::bo can't have 0 bytes");
  const caper::Card card = xrt_core::device::from_handle(handle)->narrowest_card();
  const std::span given(static_cast<std::byte*>(own), own != nullptr ? size : 0);
  bo_impl made{given, given, nullptr, flags, group};
  if (own == nullptr || !card.reaches(own, size)) {
    made.allocation = std::make_shared<caper::HostBuffer>(card.allocate(size));
    made.device = *made.allocation;
    if (own == nullptr) made.host = made.device;
  }
  return std::make_shared<bo_impl>(std::move(made));
}

bo_impl part_of(const bo& buffer, std::size_t size, std::size_t offset, const char* call) {
  bo_impl part = required(buffer.get_handle(), "xrt::bo");
  if (offset > part.host.size() || size > part.host.size() - offset) {
    throw std::invalid_argument(
        fmt::format("caper: {} of {} bytes at offset {} doesn't fit in an xrt::bo of {}", call,
                    size, offset, part.host.size()));
  }
  part.host = part.host.subspan(offset, size);
  part.device = part.device.subspan(offset, size);
  return part;
}

}  // namespace

bo::bo(xclDeviceHandle dhdl, void* userptr, size_t sz, bo::flags kind, memory_group grp)
    : handle(make_buffer(dhdl, userptr, sz, kind, grp)) {}

bo::bo(xclDeviceHandle dhdl, size_t size, bo::flags kind, memory_group grp)
    : handle(make_buffer(dhdl, nullptr, size, kind, grp)) {}

bo::bo(const bo& parent, size_t size, size_t offset)
    : handle(std::make_shared<bo_impl>(part_of(parent, size, offset, "a sub-buffer"))) {}

size_t bo::size() const { return required(handle, "xrt::bo").host.size(); }

uint64_t bo::address() const {
  return reinterpret_cast<std::uintptr_t>(required(handle, "xrt::bo").device.data());
}

memory_group bo::get_memory_group() const { return required(handle, "xrt::bo").group; }

bo::flags bo::get_flags() const { return required(handle, "xrt::bo").flags; }

void* bo::map() { return required(handle, "xrt::bo").host.data(); }

void bo::sync(xclBOSyncDirection dir, size_t sz, size_t offset) {
  const bo_impl part = part_of(*this, sz, offset, "a sync");
  if (part.host.data() == part.device.data()) return;
  if (dir == XCL_BO_SYNC_BO_TO_DEVICE) {
    std::memcpy(part.device.data(), part.host.data(), sz);
  } else {
    std::memcpy(part.host.data(), part.device.data(), sz);
  }
}

void bo::write(const void* src, size_t size, size_t seek) {
  std::memmove(part_of(*this, size, seek, "a write").host.data(), src, size);
}

void bo::read(void* dst, size_t size, size_t skip) {
  std::memmove(dst, part_of(*this, size, skip, "a read").host.data(), size);
}

void bo::copy(const bo& src, size_t sz, size_t src_offset, size_t dst_offset) {
  std::memmove(part_of(*this, sz, dst_offset, "a copy").device.data(),
               part_of(src, sz, src_offset, "a copy").device.data(), sz);
}

}  // namespace xrt

#include <algorithm>

#include "host/api/libcxl/handles.hpp"

namespace caper::cxl {
namespace {

template <typename Word>
Word reversed(Word word) {
  return static_cast<Word>(__builtin_bswap64(word) >> (64 - 8 * sizeof word));
}

template <typename Word>
Word transfer(cxl_afu_h* handle, std::uint64_t offset, bool read, Word data) {
  const std::shared_ptr<Afu> afu = find(handle);
  Device& device = afu->opened();
  const Afu::Mapping mapping = afu->mapping;
  // An HLS kernel's pointers lie at offsets such as 0x1c.
  const std::size_t alignment = device.context.card().axi() != nullptr ? 4 : sizeof data;
  const std::uint32_t window = device.context.slot().window.bytes;
  require(mapping != Afu::Mapping::None && offset % alignment == 0 && offset < window &&
              offset + sizeof data <= window,
          EINVAL);
  const bool reverse = mapping == Afu::Mapping::ByteReversed;
  const auto result =
      static_cast<Word>(device.context.access({.data = reverse ? reversed(data) : data,
                                               .offset = static_cast<std::uint32_t>(offset),
                                               .read = read,
                                               .doubleword = sizeof data == 8}));
  return reverse ? reversed(result) : result;
}

template <typename Word>
int read_register(cxl_afu_h* afu, std::uint64_t offset, Word* data) {
  return boundary([&] {
    Word& result = required(data);
    result = transfer<Word>(afu, offset, true, 0);
  });
}

psl::Descriptor with_error_buffer(runtime::Card& card) {
  const psl::Descriptor descriptor = card.descriptor();
  require(descriptor.has_error_buffer(), ENODEV);
  return descriptor;
}

}  // namespace
}  // namespace caper::cxl

using caper::SystemError;
using namespace caper::cxl;

int cxl_mmio_map(cxl_afu_h* afu, __u32 flags) {
  return boundary([&] {
    const std::shared_ptr<Afu> found = find(afu);
    const Device& device = found->opened(ENODEV);
    require((flags & ~__u32{CXL_MMIO_FLAGS}) == 0, ENODEV);
    device.context.require_attached();
    require(device.context.slot().window.bytes != 0, EINVAL);
    // Host order is little-endian on every machine that Caper runs on. So are AXI's registers,
    // whereas CAPI's are big-endian.
    const bool is_big_endian = found->its_card().axi() == nullptr;
    found->mapping = (flags == CXL_MMIO_BIG_ENDIAN) == is_big_endian ? Afu::Mapping::AsNumbers
                                                                     : Afu::Mapping::ByteReversed;
  });
}

int cxl_mmio_unmap(cxl_afu_h* afu) {
  return boundary([&] {
    const std::shared_ptr<Afu> found = find(afu);
    found->opened();
    require(found->mapping.exchange(Afu::Mapping::None) != Afu::Mapping::None, EINVAL);
  });
}

int cxl_mmio_read64(cxl_afu_h* afu, uint64_t offset, uint64_t* data) {
  return read_register(afu, offset, data);
}

int cxl_mmio_read32(cxl_afu_h* afu, uint64_t offset, uint32_t* data) {
  return read_register(afu, offset, data);
}

int cxl_mmio_write64(cxl_afu_h* afu, uint64_t offset, uint64_t data) {
  return boundary([&] { transfer(afu, offset, false, data); });
}

int cxl_mmio_write32(cxl_afu_h* afu, uint64_t offset, uint32_t data) {
  return boundary([&] { transfer(afu, offset, false, data); });
}

int cxl_mmio_install_sigbus_handler() { return 0; }

int cxl_errinfo_size(cxl_afu_h* afu, size_t* valp) {
  return boundary(
      [&] { required(valp) = with_error_buffer(find(afu)->its_card()).error_buffer_bytes; });
}

ssize_t cxl_errinfo_read(cxl_afu_h* afu, void* dst, off_t off, size_t len) {
  return boundary([&] {
    caper::runtime::Card& card = find(afu)->its_card();
    const caper::psl::Descriptor descriptor = with_error_buffer(card);
    require(off >= 0 && (dst != nullptr || len == 0), EINVAL);
    const std::uint64_t first =
        std::min(static_cast<std::uint64_t>(off), descriptor.error_buffer_bytes);
    const std::uint64_t count = std::min<std::uint64_t>(len, descriptor.error_buffer_bytes - first);
    std::uint64_t word = 0;
    for (std::uint64_t i = 0; i < count; ++i) {
      const auto offset = static_cast<std::uint32_t>(descriptor.error_buffer_offset + first + i);
      if (i == 0 || offset % 8 == 0) word = card.read_descriptor_word(offset & ~7U);
      static_cast<std::uint8_t*>(dst)[i] =
          static_cast<std::uint8_t>(word >> (56 - 8 * (offset % 8)));
    }
    return static_cast<ssize_t>(count);
  });
}

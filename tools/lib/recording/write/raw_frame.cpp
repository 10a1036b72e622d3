#include "tools/lib/recording/write/raw_frame.hpp"

#include <xxhash.h>
#include <zstd.h>

#include <algorithm>

namespace caper::tool::recording {

RawFrame::RawFrame(std::span<const std::byte> bytes)
    : content_size_(static_cast<std::uint32_t>(bytes.size())),
      checksum_(static_cast<std::uint32_t>(XXH64(bytes.data(), bytes.size(), 0))),
      block_headers_((bytes.size() + ZSTD_BLOCKSIZE_MAX - 1) / ZSTD_BLOCKSIZE_MAX) {
  static constexpr std::uint32_t kMagic = ZSTD_MAGICNUMBER;
  // A content size of 4 bytes, a single segment, and a checksum.
  static constexpr std::uint8_t kDescriptor = 0x80 | 0x20 | 0x04;
  constexpr std::size_t kBlockHeaderBytes = 3;
  add(&kMagic, sizeof kMagic);
  add(&kDescriptor, sizeof kDescriptor);
  add(&content_size_, sizeof content_size_);
  for (std::uint32_t& header : block_headers_) {
    const std::size_t size = std::min<std::size_t>(bytes.size(), ZSTD_BLOCKSIZE_MAX);
    const bool is_last = size == bytes.size();
    header = static_cast<std::uint32_t>(size << 3 | (is_last ? 1U : 0U));
    add(&header, kBlockHeaderBytes);
    add(bytes.data(), size);
    bytes = bytes.subspan(size);
  }
  add(&checksum_, sizeof checksum_);
}

void RawFrame::add(const void* bytes, std::size_t size) {
  parts_.emplace_back(static_cast<const char*>(bytes), size);
}

}  // namespace caper::tool::recording

#include "host/libs/kv/log/headers.hpp"

#include <fmt/core.h>

namespace caper::kv::detail {
namespace {

bool is_valid(const FileHeader& header, std::uint64_t slot) {
  constexpr std::uint64_t kLastBlock = std::uint64_t{1} << 51;
  return header.magic == kMagic && header.version == kFormatVersion &&
         header.checksum == header.computed_checksum() && header.sequence % kHeaderBlocks == slot &&
         header.segment_blocks >= 1 && header.segment_blocks <= kMostSegmentBlocks &&
         header.bounds.end_block < kLastBlock &&
         header.bounds.start <= header.bounds.end_block * kPayloadBytes;
}

bool is_blank(std::span<const std::byte> bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{}; });
}

}  // namespace

Headers::Headers(Device& device, std::uint32_t segment_blocks) : device_(device) {
  const std::uint64_t size = device.bytes();
  std::vector<HeaderBlock> blocks(std::min(divide_up(size, kBlockBytes), kHeaderBlocks));
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(blocks));
  device.read({{{0, bytes}}});
  // One block of zeros is what a crash leaves before the first header has landed.
  if ((size == 0 || size == kBlockBytes) && is_blank(bytes)) {
    newest_ = {.segment_blocks = segment_blocks, .salt = random_word()};
    return;
  }

  bool has_magic = false;
  for (std::size_t slot = 0; slot < blocks.size(); ++slot) {
    const FileHeader& header = blocks[slot].header;
    has_magic = has_magic || header.magic == kMagic;
    if (header.magic == kMagic && header.version > kFormatVersion) {
      throw OpenError(device.name(),
                      fmt::format("its format is version {}, and this Caper reads up to version {}",
                                  header.version, kFormatVersion));
    }
    if (!is_valid(header, slot)) continue;
    if (!bounds_[0] || header.sequence > newest_.sequence) newest_ = header;
    bounds_[slot] = header.bounds;
  }
  if (!has_magic) throw OpenError(device.name(), "it is not the file of a Caper key-value store");
  if (!bounds_[0] && !bounds_[1])
    throw CorruptionError(device.name(), "both of its headers are damaged");
  one_was_damaged_ = !bounds_[0] || (!bounds_[1] && newest_.sequence != 0);
}

void Headers::initialise_if_new() {
  if (bounds_[0] || bounds_[1]) return;
  device_.resize(1);
  store(newest_);
  device_.flush();
}

void Headers::write(const LogBounds& bounds, std::uint64_t start_segment) {
  FileHeader header = newest_;
  ++header.sequence;
  header.bounds = bounds;
  header.start_segment = start_segment;
  store(header);
}

void Headers::store(FileHeader header) {
  header.checksum = header.computed_checksum();
  alignas(Block) HeaderBlock block{header};
  const std::uint64_t slot = header.sequence % kHeaderBlocks;
  device_.write({{{slot, bytes_of(block)}}}, false);
  newest_ = header;
  bounds_[slot] = header.bounds;
}

}  // namespace caper::kv::detail

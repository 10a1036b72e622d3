#include "host/libs/kv/log/format.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <random>

namespace caper::kv::detail {

std::uint64_t FileHeader::computed_checksum() const {
  return XXH3_64bits(this, offsetof(FileHeader, checksum));
}

std::uint64_t Block::computed_checksum(std::uint64_t salt) const {
  return XXH3_64bits_withSeed(reinterpret_cast<const char*>(this) + sizeof checksum,
                              sizeof(Block) - sizeof checksum, salt);
}

RecordHeader header_of(const Change& change) {
  if (change.kind == Change::Kind::Clear) return {0, RecordHeader::kClear, 0};
  const auto key_size = static_cast<std::uint32_t>(change.key.size());
  if (change.kind == Change::Kind::Erase) return {key_size & 0xFF'FFFF, RecordHeader::kErase, 0};
  return {key_size & 0xFF'FFFF, RecordHeader::kPut,
          static_cast<std::uint32_t>(change.value.size())};
}

std::uint64_t random_word() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>()(entropy);
}

}  // namespace caper::kv::detail

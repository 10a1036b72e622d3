// The bytes of a store's file, as docs/reference/kv-file.md describes them. Every later version
// reads these.
#pragma once

#include <array>
#include <caper/kv.hpp>

namespace caper::kv::detail {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint32_t kFormatVersion = 1;
inline constexpr std::array<char, 16> kMagic{'C', 'a', 'p', 'e', 'r', ' ', 'k', 'e',
                                             'y', '-', 'v', 'a', 'l', 'u', 'e', '\0'};
inline constexpr std::size_t kBlockBytes = Flash::kBlockBytes;
inline constexpr std::uint64_t kHeaderBlocks = 2;
inline constexpr std::uint32_t kSegmentBlocks = 32;
inline constexpr std::uint32_t kMostSegmentBlocks = 4096;

/// In the payloads of all the log's blocks, from the first that it ever had.
using Position = std::uint64_t;

/// The part of the log that is known to be durable.
struct LogBounds {
  Position start = 0;
  std::uint64_t end_block = 0;

  bool operator==(const LogBounds&) const = default;
};

struct FileHeader {
  std::array<char, 16> magic = kMagic;
  std::uint32_t version = kFormatVersion;
  std::uint32_t segment_blocks = 0;
  std::uint64_t salt = 0;
  std::uint64_t sequence = 0;
  LogBounds bounds{};
  std::uint64_t start_segment = 0;
  std::uint64_t checksum = 0;

  [[nodiscard]] std::uint64_t computed_checksum() const;
};

struct HeaderBlock {
  FileHeader header;
  std::array<std::byte, kBlockBytes - sizeof(FileHeader)> zeros{};
};

inline constexpr std::size_t kPayloadBytes = kBlockBytes - 32;

/// Aligned to a line, so that the flash AFU moves it in the fewest commands.
struct alignas(128) Block {
  static constexpr std::uint16_t kBeginsCommit = 1;
  static constexpr std::uint16_t kEndsCommit = 2;

  // NOLINTNEXTLINE(modernize-use-equals-default): that would have each buffer filled with zeros.
  Block() {}

  [[nodiscard]] std::uint64_t computed_checksum(std::uint64_t salt) const;
  [[nodiscard]] bool is_valid(std::uint64_t salt, std::uint64_t its_number) const {
    return number == its_number && used <= kPayloadBytes && checksum == computed_checksum(salt);
  }

  std::uint64_t checksum;
  std::uint64_t number;
  std::uint64_t commit;
  std::uint32_t next_segment;
  std::uint16_t used;
  std::uint16_t flags;
  std::array<char, kPayloadBytes> payload;
};

/// The key and the value follow.
struct RecordHeader {
  static constexpr std::uint32_t kPut = 1;
  static constexpr std::uint32_t kErase = 2;
  static constexpr std::uint32_t kClear = 3;

  std::uint32_t key_size : 24;
  std::uint32_t kind : 8;
  std::uint32_t value_size;
};

static_assert(sizeof(FileHeader) == 72 && sizeof(HeaderBlock) == kBlockBytes &&
              sizeof(Block) == kBlockBytes && sizeof(RecordHeader) == 8);

RecordHeader header_of(const Change& change);

inline std::string_view text_of(const RecordHeader& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

inline std::uint64_t record_bytes(const RecordHeader& record) {
  return sizeof record + std::uint64_t{record.key_size} + record.value_size;
}

template <typename T>
std::span<std::byte> bytes_of(T& object) {
  return std::as_writable_bytes(std::span(&object, 1));
}

constexpr std::uint64_t divide_up(std::uint64_t total, std::uint64_t part) {
  return (total + part - 1) / part;
}

std::uint64_t random_word();

}  // namespace caper::kv::detail

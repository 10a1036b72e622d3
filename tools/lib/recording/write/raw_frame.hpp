#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace caper::tool::recording {

/// A Zstandard frame (RFC 8878) of uncompressed blocks, with a checksum. Unlike the library's, it
/// refers to the bytes where they lie, which saves copying them twice.
class RawFrame {
 public:
  /// `bytes` is not empty.
  explicit RawFrame(std::span<const std::byte> bytes);
  RawFrame(const RawFrame&) = delete;
  RawFrame& operator=(const RawFrame&) = delete;
  ~RawFrame() = default;

  [[nodiscard]] const std::vector<std::string_view>& parts() const { return parts_; }

 private:
  void add(const void* bytes, std::size_t size);

  std::uint32_t content_size_;
  std::uint32_t checksum_;
  std::vector<std::uint32_t> block_headers_;
  std::vector<std::string_view> parts_;
};

}  // namespace caper::tool::recording

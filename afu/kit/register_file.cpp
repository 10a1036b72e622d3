#include "afu/kit/register_file.hpp"

#include <bit>
#include <cstring>

#include "afu/kit/hex.hpp"

namespace caper::afu::detail {

void RegisterFile::add(RegisterState& state) {
  const std::uint32_t last = state.offset + state.bytes - 4;
  if (words_.contains(state.offset) || words_.contains(last)) {
    throw std::logic_error("two registers overlap at offset " + hex(state.offset));
  }
  const std::uint32_t end = is_window_ ? kWindowBytes : kFirstWindow;
  if (descriptor_.contexts != 0 && state.offset >= end) {
    throw std::logic_error("in directed mode this register must lie below " + hex(end) +
                           ", not at " + hex(state.offset));
  }
  words_[state.offset] = words_[last] = &state;
}

void RegisterFile::remove(const RegisterState& state) {
  words_.erase(state.offset);
  words_.erase(state.offset + state.bytes - 4);
}

void RegisterFile::set_error(std::uint64_t code, std::uint64_t address, const std::string& cause) {
  const caper_error_record record{code, address};
  error_buffer_ = {};
  std::memcpy(error_buffer_.data(), &record, sizeof record);
  cause.copy(&error_buffer_[sizeof record], error_buffer_.size() - sizeof record - 1);
}

bool RegisterFile::is_little_endian(const psl::MmioAccess& access) const {
  constexpr std::uint32_t kJobRegistersEnd = 0x100;
  return is_little_endian_ && !access.descriptor &&
         (!twin_traits_.is_job_afu || access.offset >= kJobRegistersEnd);
}

std::uint64_t RegisterFile::access(const psl::MmioAccess& access) {
  is_little_endian_ |=
      access.descriptor && !access.read && access.offset == TwinTraits::kDescriptorOffset;
  // In CAPI the upper half of a doubleword has the lower offset. A word goes on both halves of the
  // bus.
  const int turn = is_little_endian(access) ? 32 : 0;
  const std::uint64_t data = std::rotl(access.data, turn);
  const std::uint64_t first =
      access_word(access, access.offset, static_cast<std::uint32_t>(data >> 32));
  const std::uint64_t second =
      access.doubleword ? access_word(access, access.offset + 4, static_cast<std::uint32_t>(data))
                        : first;
  return std::rotl(first << 32 | second, turn);
}

std::uint32_t RegisterFile::access_word(const psl::MmioAccess& access, std::uint32_t offset,
                                        std::uint32_t data) {
  if (access.descriptor) {
    return static_cast<std::uint32_t>(read_descriptor(offset & ~7U) >> (offset % 8 == 0 ? 32 : 0));
  }
  const auto found = words_.find(offset);
  if (found == words_.end()) return 0;
  RegisterState& state = *found->second;
  const bool last = offset + 4 == state.offset + state.bytes;
  const unsigned shift = state.bytes == 8 && last == is_little_endian(access) ? 32 : 0;
  if (!access.read && state.writable) {
    state.bits = (state.bits & ~(0xFFFF'FFFFULL << shift)) | std::uint64_t{data} << shift;
    state.has_new_write |= last;
    if (last) state.written.notify();
  }
  return static_cast<std::uint32_t>(state.bits >> shift);
}

std::uint64_t RegisterFile::read_descriptor(std::uint32_t offset) const {
  constexpr std::uint32_t kRecordOffset = 0x100;
  constexpr std::uint32_t kErrorBufferOffset = 0x1000;
  constexpr std::uint64_t kOneProcessAndRecordInDedicatedMode = 0x0001'0001'8010;
  constexpr std::uint64_t kOneRecordInDirectedMode = 0x0001'0004;
  constexpr std::uint64_t kRegistersRequired = 0x0100'0000'0000'0000;
  constexpr std::uint64_t kWindowsRequired = 0x0200'0000'0000'0000 | kWindowBytes / 4096;
  const std::uint64_t contexts = descriptor_.contexts;
  if (offset - kErrorBufferOffset < error_buffer_.size()) {
    std::uint64_t word = 0;
    std::memcpy(&word, &error_buffer_[offset - kErrorBufferOffset], sizeof word);
    return __builtin_bswap64(word);
  }
  switch (offset) {
    case 0x00:
      return std::uint64_t{descriptor_.interrupts} << 48 |
             (contexts != 0 ? contexts << 32 | kOneRecordInDirectedMode
                            : kOneProcessAndRecordInDedicatedMode);
    case 0x20:  // The record's length, in units of 256 bytes.
    case 0x40:  // The error buffer's, in units of 4 KiB.
      return 1;
    case 0x28:
      return kRecordOffset;
    case 0x30:
      return kRegistersRequired | (contexts != 0 ? kWindowsRequired : 0);
    case 0x38:
      return contexts != 0 ? kFirstWindow : 0;
    case 0x48:
      return kErrorBufferOffset;
    case kRecordOffset:
      return __builtin_bswap64(std::uint64_t{descriptor_.device} << 16 | descriptor_.vendor);
    case kRecordOffset + 8:
      return __builtin_bswap64(descriptor_.class_code << 8 | descriptor_.revision);
    case TwinTraits::kDescriptorOffset:
      return std::bit_cast<std::uint64_t>(twin_traits_);
    default:
      return 0;
  }
}

}  // namespace caper::afu::detail

// Byte order and parity on the CAPI pins.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "psl_model/interface/protocol.hpp"

namespace caper::rtl {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint8_t odd_parity(std::uint64_t value) {
  return static_cast<std::uint8_t>(__builtin_parityll(value) ^ 1);
}

/// Copies half a line between memory order and Verilator's, which is its reverse since the lowest
/// address is the top byte. Bit i of the result is the odd parity of the destination's word i.
template <bool kWithParity>
unsigned copy_reversed(void* to, const void* from) {
  constexpr std::size_t kWords = psl::kHalfLineBytes / 8;
  unsigned parity = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kWords; ++i) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(from) + 8 * (kWords - 1 - i), 8);
    word = __builtin_bswap64(word);
    std::memcpy(static_cast<std::byte*>(to) + 8 * i, &word, 8);
    if (kWithParity) parity |= static_cast<unsigned>(__builtin_parityll(word)) << i;
  }
  return parity ^ 0xFF;
}

constexpr unsigned reverse_8_bits(unsigned bits) {
  return static_cast<unsigned>(
      (bits * 0x8040'2010'0804'0201 >> 7 & 0x0101'0101'0101'0101) * 0x0102'0408'1020'4080 >> 56);
}

}  // namespace caper::rtl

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
/// address is the top byte.
inline void copy_reversed(void* to, const void* from) {
  constexpr std::size_t kWords = psl::kHalfLineBytes / 8;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kWords; ++i) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(from) + 8 * (kWords - 1 - i), 8);
    word = __builtin_bswap64(word);
    std::memcpy(static_cast<std::byte*>(to) + 8 * i, &word, 8);
  }
}

/// Of half a line in memory order. The top bit is the odd parity of its first doubleword.
inline std::uint8_t odd_parities(const void* half) {
  using Words = std::uint32_t __attribute__((vector_size(16)));
  Words parts[4];
  std::memcpy(parts, half, sizeof parts);
  // A lane for each of four doublewords, folded into 16 bits.
  const auto fold = [](Words one, Words other) {
    const Words lanes = __builtin_shufflevector(one, other, 0, 2, 4, 6) ^
                        __builtin_shufflevector(one, other, 1, 3, 5, 7);
    return lanes ^ lanes << 16;
  };
  Words all = (fold(parts[0], parts[1]) & 0xFFFF'0000) | fold(parts[2], parts[3]) >> 16;
  for (const unsigned shift : {8U, 4U, 2U, 1U}) all ^= all >> shift;
  all &= 0x0001'0001;
  const std::uint32_t bits = all[0] << 3 | all[1] << 2 | all[2] << 1 | all[3];
  return static_cast<std::uint8_t>(~(bits >> 12 | bits));
}

constexpr unsigned reverse_8_bits(unsigned bits) {
  return static_cast<unsigned>(
      (bits * 0x8040'2010'0804'0201 >> 7 & 0x0101'0101'0101'0101) * 0x0102'0408'1020'4080 >> 56);
}

}  // namespace caper::rtl

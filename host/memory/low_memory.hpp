// Memory at addresses that fit in fewer bits than a pointer has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace caper::memory {

constexpr bool fits_in(unsigned bits, std::uint64_t address, std::uint64_t bytes) {
  if (bits >= 64) return true;
  const std::uint64_t limit = std::uint64_t{1} << bits;
  return address < limit && bytes <= limit - address;
}

/// Zeroed pages below 2^bits, between two guard pages. Throws SystemError with ENOMEM.
std::span<std::byte> allocate_below(unsigned bits, std::size_t bytes);
void free_allocation(std::span<std::byte> allocation);

}  // namespace caper::memory

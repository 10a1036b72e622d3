#include "afu/rtl/capi2/atomics.hpp"

#include <algorithm>
#include <bit>

namespace caper::rtl::capi2 {

std::uint64_t load(const std::byte* from, unsigned size, bool little_endian) {
  std::uint64_t value = 0;
  for (unsigned i = 0; i < size; ++i)
    value |= std::to_integer<std::uint64_t>(from[little_endian ? i : size - 1 - i]) << 8 * i;
  return value;
}

void store(std::byte* to, unsigned size, std::uint64_t value, bool little_endian) {
  for (unsigned i = 0; i < size; ++i)
    to[little_endian ? i : size - 1 - i] = static_cast<std::byte>(value >> 8 * i);
}

psl::Address Atomic::neighbour() const {
  if (code == kDecrementBounded) return address - size;
  const bool has_twin =
      code == kIncrementBounded || code == kIncrementIfEqual || code == kStoreTwin;
  return has_twin ? address + size : address;
}

bool Atomic::is_valid() const {
  const bool is_known = (code & ~unsigned{kNoFetch}) <= kMinSigned || code == kSwap ||
                        code == kSwapIfUnequal || code == kSwapIfEqual || neighbour() != address;
  return is_known && (size == 4 || size == 8) && address % size == 0 &&
         address / 32 == neighbour() / 32;
}

void Atomic::aim(psl::Command& command) const {
  const psl::Address bytes = std::bit_ceil((address ^ neighbour()) + size);
  command.address = address & ~(bytes - 1);
  command.size = static_cast<std::uint16_t>(bytes);
}

std::uint64_t Atomic::combine(std::uint64_t old) const {
  // With the sign inverted, unsigned order is signed order.
  const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
  switch (code & ~unsigned{kNoFetch}) {
    case kAdd:
      return old + first;
    case kXor:
      return old ^ first;
    case kOr:
      return old | first;
    case kAnd:
      return old & first;
    case kMaxUnsigned:
      return std::max(old, first);
    case kMaxSigned:
      return std::max(old ^ sign, first ^ sign) ^ sign;
    case kMinUnsigned:
      return std::min(old, first);
    case kMinSigned:
      return std::min(old ^ sign, first ^ sign) ^ sign;
    case kSwapIfUnequal:
      return old != first ? second : old;
    case kSwapIfEqual:
      return old == first ? second : old;
    default:
      return second;
  }
}

bool Atomic::apply(std::byte* line) {
  std::byte* own = line + psl::offset_in_line(address);
  std::byte* other = line + psl::offset_in_line(neighbour());
  const std::uint64_t old = fetched = load(own, size);
  if (own == other) {
    store(own, size, combine(old));
    return (code != kSwapIfEqual || old == first) && (code != kSwapIfUnequal || old != first);
  }
  const bool needs_equal = code == kIncrementIfEqual || code == kStoreTwin;
  if ((old == load(other, size)) != needs_equal) {
    fetched = std::uint64_t{1} << (8 * size - 1);
    return false;
  }
  if (code == kStoreTwin) {
    store(own, size, first);
    store(other, size, first);
  } else {
    store(own, size, code == kDecrementBounded ? old - 1 : old + 1);
  }
  return true;
}

}  // namespace caper::rtl::capi2

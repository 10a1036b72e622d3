#include "psl_model/interface/address_space.hpp"

#include <cstring>

namespace caper::psl {

Commit AddressSpace::commit(Address address, const std::byte* expected,
                            std::span<const std::byte> desired) {
  // An operand that fits is swapped whole: its unchanged bytes may be what the AFU relied on.
  const bool fits = desired.size() <= kWidestSwap;
  const std::size_t step = fits ? desired.size() : kWidestSwap;
  Commit outcome = Commit::Whole;
  bool begun = false;
  for (std::size_t at = 0; at < desired.size(); at += step) {
    if (!fits && std::memcmp(expected + at, &desired[at], step) == 0) continue;
    switch (compare_and_swap(address + at, expected + at, desired.subspan(at, step))) {
      case Swap::Denied:
        return Commit::Denied;
      case Swap::Differs:
        if (!begun) return Commit::Lost;
        outcome = Commit::Torn;
        break;
      case Swap::Swapped:
        begun = true;
        break;
    }
  }
  return outcome;
}

}  // namespace caper::psl

#include "host/instrument/recording_entries.hpp"

// So that users' programs need no further library.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace caper::instrument::recording {

std::uint64_t digest_of(const psl::Range& range) {
  return range.store && range.buffer != nullptr ? XXH3_64bits(range.buffer, range.bytes) : 0;
}

}  // namespace caper::instrument::recording

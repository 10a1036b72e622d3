#include "host/instrument/recording_entries.hpp"

#include "host/instrument/avx2_digest.hpp"

// So that users' programs need no further library.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace caper::instrument::recording {

std::uint64_t digest_of(const psl::Range& range) {
  if (!range.store || range.buffer == nullptr) return 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return avx2_digest(range.buffer, range.bytes);
#endif
  return XXH3_64bits(range.buffer, range.bytes);
}

}  // namespace caper::instrument::recording

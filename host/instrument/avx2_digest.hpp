#pragma once

#include <cstddef>
#include <cstdint>

namespace caper::instrument::recording {

/// XXH3. On x86-64, only for a processor with AVX2.
std::uint64_t avx2_digest(const std::byte* bytes, std::size_t size);

}  // namespace caper::instrument::recording

#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

namespace caper::bench {

/// A source and a target for copy_afu.sv, with every page touched.
struct CopyBuffers {
  struct alignas(1024) Burst {
    std::uint64_t words[128];
  };

  explicit CopyBuffers(std::size_t bytes) : source(bytes / sizeof(Burst)), target(source.size()) {
    std::uint64_t next = 1;
    for (Burst& burst : source) {
      for (std::uint64_t& word : burst.words) word = next++ * 0x9E37'79B9'7F4A'7C15;
    }
  }

  [[nodiscard]] bool copied() const {
    return std::memcmp(source.data(), target.data(), source.size() * sizeof(Burst)) == 0;
  }

  std::vector<Burst> source;
  std::vector<Burst> target;
};

}  // namespace caper::bench

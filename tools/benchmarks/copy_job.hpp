#pragma once

#include <caper/afu/memcopy.h>

#include <cstdint>
#include <cstring>
#include <random>

#include "tools/benchmarks/mapping.hpp"

namespace caper::bench {

/// A copy of whole words between buffers whose pages are already in memory, from and to these
/// offsets in a line.
class CopyJob {
 public:
  explicit CopyJob(std::size_t bytes, std::size_t from = 0, std::size_t to = 0)
      : source_(bytes + from), destination_(bytes + to) {
    for (std::uint64_t at = 0; at < bytes; at += sizeof at)
      std::memcpy(source_.data() + from + at, &at, sizeof at);
    job.source = source_.data() + from;
    job.destination = destination_.data() + to;
    job.length = bytes;
    spoil();
  }

  void fill_with_noise() {
    std::mt19937_64 random(1);
    for (std::uint64_t at = 0; at < job.length; at += sizeof at) {
      const std::uint64_t word = random();
      std::memcpy(static_cast<std::byte*>(const_cast<void*>(job.source)) + at, &word, sizeof word);
    }
  }
  void spoil() { std::memset(job.destination, 0xFF, job.length); }
  [[nodiscard]] bool copied() const {
    return std::memcmp(job.source, job.destination, job.length) == 0;
  }

  caper_memcopy_job job{};

 private:
  Mapping source_;
  Mapping destination_;
};

}  // namespace caper::bench

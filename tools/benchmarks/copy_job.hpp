#pragma once

#include <caper/afu/memcopy.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <vector>

namespace caper::bench {

/// A line-aligned copy between buffers whose pages are already in memory.
class CopyJob {
 public:
  explicit CopyJob(std::size_t bytes) : source_(bytes / sizeof(Line)), destination_(source_) {
    std::uint64_t next = 1;
    for (Line& line : source_) {
      for (std::uint64_t& word : line.words) word = next++;
    }
    job.source = source_.data();
    job.destination = destination_.data();
    job.length = source_.size() * sizeof(Line);
  }

  [[nodiscard]] bool copied() const {
    return std::memcmp(source_.data(), destination_.data(), job.length) == 0;
  }

  caper_memcopy_job job{};

 private:
  struct alignas(128) Line {
    std::array<std::uint64_t, 16> words;
  };

  std::vector<Line> source_;
  std::vector<Line> destination_;
};

template <typename Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace caper::bench

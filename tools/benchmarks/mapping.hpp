#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace caper::bench {

/// Memory well away from any other, so that no count depends on what shares its modelled pages.
class Mapping {
 public:
  explicit Mapping(std::size_t bytes)
      : bytes_(bytes + 2 * kMargin),
        start_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (start_ == MAP_FAILED) throw std::bad_alloc();
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(start_, bytes_); }

  [[nodiscard]] char* data() const { return static_cast<char*>(start_) + kMargin; }

 private:
  static constexpr std::size_t kMargin = 256 << 10;

  std::size_t bytes_;
  void* start_;
};

}  // namespace caper::bench

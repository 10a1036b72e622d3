// Memory for an AFU to work on.
#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstdint>

namespace caper::test {

inline std::uint64_t address_of(const volatile void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

class Pages {
 public:
  static constexpr std::size_t kSize = 65536;

  explicit Pages(std::size_t count, int fd = -1)
      : bytes_(count * kSize),
        start_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0)) {}
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { munmap(start_, bytes_); }

  [[nodiscard]] char* at(std::size_t page) const {
    return static_cast<char*>(start_) + page * kSize;
  }
  void protect(std::size_t page, int protection) const {
    EXPECT_EQ(mprotect(at(page), kSize, protection), 0);
  }

 private:
  std::size_t bytes_;
  void* start_;
};

/// For an AFU's swaps, which a neighbour on the stack that keeps changing would starve.
template <typename T>
struct alignas(128) OwnLine {
  T value{};
};

}  // namespace caper::test

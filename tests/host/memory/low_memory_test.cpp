#include "host/memory/low_memory.hpp"

#include <gmock/gmock.h>

#include "host/base/error.hpp"
#include "host/memory/own_memory.hpp"

namespace caper::memory {
namespace {

TEST(LowMemory, FitsEachWidthBetweenGuardPages) {
  constexpr std::size_t kBytes = 3 << 16;
  for (const unsigned bits : {24U, 31U, 32U, 40U, 64U}) {
    SCOPED_TRACE(bits);
    const std::array both{allocate_below(bits, kBytes), allocate_below(bits, kBytes)};
    for (const std::span<std::byte> bytes : both) {
      const auto start = reinterpret_cast<std::uintptr_t>(bytes.data());
      EXPECT_TRUE(bits == 64 || (start + kBytes) >> bits == 0);
      EXPECT_EQ(std::ranges::count(bytes, std::byte{0}), kBytes);
      EXPECT_TRUE(own_memory().permits(start + kBytes - 1, true));
      EXPECT_FALSE(own_memory().permits(start + kBytes, false));
      EXPECT_FALSE(own_memory().permits(start - 1, false));
      free_allocation(bytes);
      EXPECT_FALSE(own_memory().permits(start, false));
    }
  }
}

TEST(LowMemory, RefusesWhatHasNoRoomAndReusesWhatIsFreed) {
  const std::span most = allocate_below(28, 160 << 20);
  EXPECT_THROW(allocate_below(28, 160 << 20), SystemError);
  free_allocation(most);
  free_allocation(allocate_below(28, 160 << 20));
  EXPECT_THROW(allocate_below(64, SIZE_MAX), SystemError);
  EXPECT_THROW(allocate_below(8, 1), SystemError);
}

}  // namespace
}  // namespace caper::memory

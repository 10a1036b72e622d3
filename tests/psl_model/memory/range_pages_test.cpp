#include "psl_model/memory/range_pages.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace caper::psl {
namespace {

TEST(RangePages, AreThoseThatItsBytesEnter) {
  constexpr Address kPageBytes = 64;
  std::mt19937 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    const std::size_t row_bytes = 1 + random() % 100;
    const Range range{.address = 0x10000 + random() % 200,
                      .bytes = row_bytes * (1 + random() % 12),
                      .row_bytes = row_bytes,
                      .pitch = static_cast<std::int64_t>(random() % 200) - 50};
    std::vector<Address> expected, visited;
    for (std::size_t at = 1; at < range.bytes; ++at) {
      const Address address = range.part_at(at).address;
      if (address / kPageBytes != range.part_at(at - 1).address / kPageBytes)
        expected.push_back(address);
    }
    visit_later_pages(range, kPageBytes, [&](Address address) { visited.push_back(address); });
    ASSERT_EQ(visited, expected) << "in trial " << trial;
  }
}

}  // namespace
}  // namespace caper::psl

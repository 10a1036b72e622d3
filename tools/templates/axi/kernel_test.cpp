#include <gtest/gtest.h>

#include <caper/caper.hpp>
#include <numeric>
#include <vector>

namespace {

constexpr caper::Cycles kLimit{1'000'000};
constexpr caper::Register<const std::uint32_t> kFailed{0x38};

TEST(Kernel, ScalesAVectorUnderChaos) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    // Any memory of the program will do, as the kernel has 64 address bits.
    std::vector<std::uint32_t> source(1500);
    std::vector<std::uint32_t> target(source.size());
    std::iota(source.begin(), source.end(), 0);
    caper::Context afu = caper::Card(AFU_MODULE, {.chaos_seed = seed}).attach();
    afu.start(source, target, source.size(), 7).wait(kLimit);
    for (std::uint32_t& word : source) word *= 7;
    EXPECT_EQ(target, source) << "seed " << seed;
  }
}

TEST(Kernel, ReportsABadPointerAndWritesNothing) {
  std::uint32_t target = 42;
  caper::Context afu = caper::Card(AFU_MODULE).attach();
  EXPECT_THROW(afu.start(0, &target, 1, 7).wait(kLimit), caper::FaultError);
  EXPECT_EQ(afu.read(kFailed), 1U);
  EXPECT_EQ(target, 42U);
}

}  // namespace

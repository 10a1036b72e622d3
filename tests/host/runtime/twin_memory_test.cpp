#include <gtest/gtest.h>

#include "host/memory/own_memory.hpp"
#include "host/runtime/twin/job_memory.hpp"
#include "host/runtime/twin/job_registers.hpp"

namespace caper::runtime::twin {
namespace {

class TwinMemory : public testing::Test {
 protected:
  TwinMemory() {
    reference_.use(memory::trusted_memory());
    twin_.use(memory::trusted_memory());
    reference_.begin(JobMemory::Mode::Dry, &inputs_);
  }

  psl::Address at(std::size_t word) { return reinterpret_cast<psl::Address>(&words_.at(word)); }
  std::uint64_t load(JobMemory& memory, std::size_t word) {
    std::uint64_t value = 0;
    EXPECT_TRUE(memory.read(at(word), std::as_writable_bytes(std::span(&value, 1))));
    return value;
  }
  void store(JobMemory& memory, std::size_t word, std::uint64_t value) {
    EXPECT_TRUE(memory.write(at(word), std::as_bytes(std::span(&value, 1))));
  }

  alignas(psl::kLineBytes) std::array<std::uint64_t, 32> words_{7};
  psl::Cycle clock_ = 0;
  Inputs inputs_;
  JobMemory reference_{clock_};
  JobMemory twin_{clock_};
};

TEST_F(TwinMemory, BothSeeTheSameInputAndTheirOwnWritesAndMemoryChangesOnce) {
  store(reference_, 0, load(reference_, 0) + 1);
  EXPECT_EQ(load(reference_, 0), 8);
  words_[1] = 99;
  twin_.begin(JobMemory::Mode::Replay, &inputs_);
  EXPECT_EQ(load(twin_, 1), 0);
  store(twin_, 0, load(twin_, 0) + 1);
  EXPECT_EQ(words_[0], 7);
  EXPECT_FALSE(compare(reference_.log(), twin_.log(), {}));
  twin_.release_writes();
  EXPECT_EQ(words_[0], 8);
  EXPECT_EQ(words_[1], 99);
}

TEST_F(TwinMemory, OnlyTheProgramsStoresCountAsChangesOfTheInput) {
  load(reference_, 0);
  twin_.begin(JobMemory::Mode::Live, &inputs_);
  store(twin_, 0, 1);
  load(twin_, 0);
  EXPECT_FALSE(inputs_.changed);
  words_[1] = 99;
  load(twin_, 0);
  EXPECT_TRUE(inputs_.changed);
}

TEST_F(TwinMemory, TheFirstDifferenceIsInTheOrderOfTheTwinsWritesAndOfFinalValues) {
  twin_.begin(JobMemory::Mode::Replay, &inputs_);
  for (const std::size_t word : {0U, 1U, 2U, 20U}) store(reference_, word, 5);
  store(twin_, 0, 6);
  store(twin_, 20, 0x105);
  store(twin_, 1, 6);
  store(twin_, 0, 5);
  const auto difference = [&](ByteRange unchecked) {
    const Difference found =
        compare(reference_.log(), twin_.log(), unchecked).value_or(Difference{0, 0});
    return std::pair(found.address - at(0), found.bytes);
  };
  EXPECT_EQ(difference({}), std::pair(161UL, 10UL));
  EXPECT_EQ(difference({at(20), 8}), std::pair(8UL, 9UL));
}

TEST(TwinJobRegisters, FindJobsInWritesOfHalves) {
  JobRegisters registers;
  std::vector<Job> jobs;
  const auto write = [&](std::uint32_t offset, std::uint64_t word) {
    return registers.take({.data = word, .offset = offset, .read = false, .doubleword = false},
                          jobs);
  };
  EXPECT_FALSE(write(CAPER_REGISTER_DOORBELL, 1));
  EXPECT_TRUE(write(CAPER_REGISTER_DOORBELL + 4, 0x80));
  EXPECT_FALSE(write(CAPER_REGISTER_QUEUE + 4, 0x1000 + 1));
  EXPECT_TRUE(write(CAPER_REGISTER_QUEUE_TAIL + 4, 1));
  EXPECT_TRUE(write(CAPER_REGISTER_QUEUE_TAIL + 4, 3));
  EXPECT_FALSE(write(CAPER_REGISTER_QUEUE_TAIL + 4, 6));
  std::vector<psl::Address> addresses(jobs.size());
  std::ranges::transform(jobs, addresses.begin(), &Job::address);
  EXPECT_EQ(addresses, (std::vector<psl::Address>{0x1'0000'0080, 0x1000, 0x1080, 0x1000}));
}

}  // namespace
}  // namespace caper::runtime::twin

#include <cstring>
#include <random>

#include "tests/host/api/libcxl/cards.hpp"

namespace caper::test {
namespace {

class Memcopy : public testing::Test {
 protected:
  static constexpr std::size_t kMargin = 256;

  /// Copies random bytes, and expects them and nothing else to arrive.
  void check_copy(std::size_t from, std::size_t to, std::size_t length) {
    char* source = buffers.at(0) + from;
    char* destination = buffers.at(1);
    std::generate_n(source, length, [&] { return static_cast<char>(random()); });
    std::string expected(2 * kMargin + length, '.');
    expected.copy(destination, expected.size());
    expected.replace(to, length, source, length);
    caper_memcopy_job job = copy_job(destination + to, source, length);
    ASSERT_EQ(afu.run(job), CAPER_JOB_DONE);
    ASSERT_TRUE(std::string_view(destination, expected.size()) == expected)
        << length << " bytes from offset " << from << " to " << to;
  }

  Pages buffers{2};
  std::mt19937 random{2};
  Afu afu{Card::Memcopy};
};

TEST_F(Memcopy, SizesAroundAPageAreRightTwiceWithNoReset) {
  for (const std::size_t length : {4095U, 4096U, 4097U, 8192U}) {
    check_copy(0, 0, length);
    check_copy(0, 0, length);
  }
}

TEST_F(Memcopy, RandomAlignmentsAndLengthsAreRight) {
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    check_copy(random() % 128, random() % 128, random() % (round % 10 == 0 ? 40'000 : 600));
  }
}

TEST_F(Memcopy, TheHostsStoresToTheRestOfTheLinesSurvive) {
  char* source = buffers.at(0);
  char* lines = buffers.at(1);
  std::memset(source, 'a', 512);
  for (std::size_t offset = 0; offset < 128; ++offset) {
    for (const std::size_t length : {0U, 1U, 2U, 3U, 8U, 99U, 127U, 129U}) {
      std::memset(lines, 0, 384);
      caper_memcopy_job job = copy_job(lines + offset, source + offset * 37 % 128, length);
      afu.write(CAPER_REGISTER_DOORBELL, address_of(&job));
      // Counting in place loses a count if the AFU ever writes back a byte that isn't its own.
      unsigned char counts = 0;
      for (bool last = false; !last; ++counts) {
        last = std::atomic_ref(job.status).load() != CAPER_JOB_PENDING;
        for (std::size_t i = 0; i < 384; ++i) {
          if (i < offset || i >= offset + length) std::atomic_ref(lines[i])++;
        }
        std::this_thread::sleep_for(std::chrono::microseconds(1));
      }
      std::string expected(384, static_cast<char>(counts));
      expected.replace(offset, length, length, 'a');
      ASSERT_EQ(std::string_view(lines, 384), expected) << offset << " " << length;
    }
  }
}

TEST_F(Memcopy, ReadsNothingOutsideItsSourcesLines) {
  const Pages fenced(3);
  fenced.protect(0, PROT_NONE);
  fenced.protect(2, PROT_NONE);
  for (const std::size_t to : {0U, 1U, 127U}) {
    caper_memcopy_job first = copy_job(buffers.at(0) + to, fenced.at(1), 200);
    caper_memcopy_job last = copy_job(buffers.at(0) + to, fenced.at(2) - 200, 200);
    EXPECT_EQ(afu.run(first), CAPER_JOB_DONE);
    EXPECT_EQ(afu.run(last), CAPER_JOB_DONE);
  }
}

TEST_F(Memcopy, AFaultEndsTheJobWithItsAddressAndTheNextJobWorks) {
  const Pages pages(3);
  pages.protect(1, PROT_NONE);
  pages.protect(2, PROT_READ);
  const auto expect_fault = [&](caper_memcopy_job&& job, const char* address) {
    EXPECT_EQ(afu.run(job), CAPER_JOB_BAD_ADDRESS);
    EXPECT_EQ(job.fault_address, address_of(address));
    EXPECT_EQ(afu.event().fault.addr, address_of(address));
    check_copy(5, 9, 20'000);
  };
  expect_fault(copy_job(buffers.at(0), pages.at(1) - 1000, 1001), pages.at(1));
  expect_fault(copy_job(buffers.at(0), pages.at(1) - 20'000, ~0ULL), pages.at(1));
  expect_fault(copy_job(pages.at(2), buffers.at(0), 50'000), pages.at(2));
  expect_fault(copy_job(nullptr, buffers.at(0), 1), nullptr);
}

TEST_F(Memcopy, QueuedJobsRunInOrder) {
  std::array<caper_memcopy_job, CAPER_JOB_QUEUE_DEPTH> jobs{};
  char* chain = buffers.at(0);
  chain[0] = 'q';
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    jobs[i] = copy_job(chain + i + 1, chain + i, 1);
    jobs[i].flags = i + 1 == jobs.size() ? CAPER_JOB_FLAG_INTERRUPT : 0;
    const std::uint64_t address = address_of(&jobs[i]);
    cxl_mmio_write32(afu, CAPER_REGISTER_DOORBELL, static_cast<std::uint32_t>(address >> 32));
    cxl_mmio_write32(afu, CAPER_REGISTER_DOORBELL + 4, static_cast<std::uint32_t>(address));
  }
  EXPECT_EQ(afu.event().irq.irq, CAPER_JOB_INTERRUPT);
  EXPECT_EQ(afu.read(CAPER_REGISTER_FINISHED), jobs.size());
  EXPECT_EQ(chain, std::string(jobs.size() + 1, 'q'));
}

TEST(Shell, ABadJobIsAnAfuErrorWithARecord) {
  const Pages page(1);
  page.protect(0, PROT_READ);
  for (const std::uint64_t job : {address_of(page.at(0) + 8), address_of(page.at(0)), 128UL}) {
    Afu afu(Card::Memcopy, job);
    cxl_event event = afu.event();
    if (event.header.type == CXL_EVENT_DATA_STORAGE) event = afu.event();
    EXPECT_EQ(event.afu_error.error, CAPER_ERROR_BAD_JOB);
    caper_error_record record{};
    cxl_errinfo_read(afu, &record, 0, sizeof record);
    EXPECT_THAT(record, testing::FieldsAre(CAPER_ERROR_BAD_JOB, job));
  }
}

TEST(Shell, AJobPastTheQueuesDepthIsAnAfuError) {
  const void* const cycle = static_cast<const void*>(&cycle);
  caper_walk_job endless{};
  endless.head = cycle;
  endless.value_size = 1;
  Afu afu(Card::Walk, address_of(&endless));
  for (int i = 0; i < CAPER_JOB_QUEUE_DEPTH; ++i) afu.write(CAPER_REGISTER_DOORBELL, 128);
  afu.read(CAPER_REGISTER_FINISHED);
  afu.read(CAPER_REGISTER_FINISHED);
  EXPECT_EQ(cxl_event_pending(afu), 0);
  afu.write(CAPER_REGISTER_DOORBELL, 128);
  EXPECT_EQ(afu.event().afu_error.error, CAPER_ERROR_TOO_MANY_JOBS);
}

}  // namespace
}  // namespace caper::test

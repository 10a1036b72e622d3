#include "tests/host/api/libcxl/cards.hpp"

namespace caper::test {
namespace {

TEST(Mmio, EachByteOrderFlagReadsAndWritesAsLibcxlDoes) {
  struct Case {
    __u32 flag;
    std::uint64_t whole;
    std::uint32_t first, second;
  };
  Afu afu(Card::Probe);
  for (const Case& expected :
       {Case{CXL_MMIO_BIG_ENDIAN, 0x0102030405060708, 0x01020304, 0x05060708},
        Case{CXL_MMIO_LITTLE_ENDIAN, 0x0807060504030201, 0x04030201, 0x08070605},
        Case{CXL_MMIO_HOST_ENDIAN, 0x0807060504030201, 0x04030201, 0x08070605},
        Case{0, 0x0807060504030201, 0x04030201, 0x08070605}}) {
    SCOPED_TRACE(expected.flag);
    afu.write(PROBE_SCRATCH, 0x0102030405060708);
    ASSERT_EQ(cxl_mmio_map(afu, expected.flag), 0);
    std::uint32_t first = 0;
    std::uint32_t second = 0;
    EXPECT_EQ(cxl_mmio_read32(afu, 0, &first) + cxl_mmio_read32(afu, 4, &second), 0);
    EXPECT_EQ(afu.read(PROBE_SCRATCH), expected.whole);
    EXPECT_EQ(std::pair(first, second), std::pair(expected.first, expected.second));
    EXPECT_EQ(cxl_mmio_write32(afu, 0, second) + cxl_mmio_write32(afu, 4, first), 0);
    afu.write(PROBE_DATA, expected.whole);
    ASSERT_EQ(cxl_mmio_map(afu, CXL_MMIO_BIG_ENDIAN), 0);
    EXPECT_EQ(afu.read(PROBE_SCRATCH), 0x0506070801020304U);
    EXPECT_EQ(afu.read(PROBE_DATA), 0x0102030405060708U);
  }
}

TEST(Mmio, AllOnesIsOrdinaryData) {
  Afu afu(Card::Probe);
  EXPECT_EQ(cxl_mmio_install_sigbus_handler(), 0);
  afu.write(PROBE_SCRATCH, ~0ULL);
  EXPECT_EQ(afu.read(PROBE_SCRATCH), ~0ULL);
}

TEST(Mmio, RefusesWhatCanNotBeServed) {
  Afu afu(Card::Probe);
  std::uint64_t value = 0;
  EXPECT_FAILS(cxl_mmio_read64(afu, 4, &value), EINVAL);
  EXPECT_FAILS(cxl_mmio_write32(afu, 2, 0), EINVAL);
  EXPECT_EQ(cxl_mmio_read64(afu, (64 << 20) - 8, &value), 0);
  EXPECT_FAILS(cxl_mmio_read64(afu, 64 << 20, &value), EINVAL);
  EXPECT_FAILS(cxl_mmio_read64(afu, 0, nullptr), EINVAL);
  EXPECT_FAILS(cxl_mmio_ptr(afu, nullptr), EINVAL);
}

TEST(Mmio, ThreadsEachGetTheirOwnReply) {
  Afu afu(Card::Probe, 1000);
  afu.write(PROBE_SCRATCH, 2000);
  std::vector<std::jthread> threads;
  for (const bool even : {true, false, true, false}) {
    threads.emplace_back([&afu, even] {
      for (int i = 0; i < 500; ++i) {
        ASSERT_EQ(afu.read(even ? PROBE_JOB_ADDRESS : PROBE_SCRATCH), even ? 1000U : 2000U);
      }
    });
  }
}

TEST(Pins, ThePslsParityIsRightAndTheWedOutlastsATimebase) {
  Afu afu(Card::Probe, 0x1234);
  alignas(128) std::array<std::uint64_t, 16> line{};
  for (std::uint64_t i = 0; i < line.size(); ++i) {
    afu.write(PROBE_DATA, i * i * 0x0101'0103'0507);
    ASSERT_EQ(afu.command(kWrite, address_of(&line[i])), kDone);
  }
  EXPECT_EQ(afu.command(0xA00, address_of(&line[9])), kDone);
  EXPECT_EQ(afu.read(PROBE_DATA), 81 * 0x0101'0103'0507U);
  afu.write(PROBE_ACTION, PROBE_ASK_TIMEBASE);
  EXPECT_TRUE(eventually([&] { return afu.read(PROBE_TIMEBASE) != 0; }));
  EXPECT_EQ(afu.read(PROBE_JOB_ADDRESS), 0x1234U);
  EXPECT_EQ(afu.read(PROBE_PARITY_ERRORS), 0U);
}

TEST(Pins, AnAfuThatLeansOnPslsesHabitsWorksTwiceOver) {
  for (std::uint64_t round = 0; round < 2; ++round) {
    alignas(128) std::array<std::uint64_t, 32> lines{};
    for (std::uint64_t i = 0; i < 16; ++i) lines[i] = 0x0102'0304'0506'0708 * (i + round + 1);
    const Afu afu(Card::Legacy, address_of(&lines));
    ASSERT_TRUE(eventually([&] { return std::atomic_ref(lines[31]).load() != 0; }));
    for (std::size_t i = 0; i < 16; ++i) EXPECT_EQ(lines[16 + i], ~lines[i]);
    EXPECT_EQ(cxl_event_pending(afu), 0);
    std::size_t size = 0;
    EXPECT_FAILS(cxl_errinfo_size(afu, &size), ENODEV);
  }
}

}  // namespace
}  // namespace caper::test

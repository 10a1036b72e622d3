#include "psl_model/interface/descriptor.hpp"
#include "tests/psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using JobControl = Bench;

TEST_F(JobControl, ResetDropsCommandsInFlightAndThoseBeforeItsDone) {
  const auto before = memory.bytes;
  for (Tag tag = 0; tag < 64; ++tag) issue({kBase, Opcode::WriteNa, 128, 0, tag});
  psl.run(62);
  reset();
  start();
  psl.run(2 * kLatency);
  EXPECT_TRUE(afu.responses.empty());
  EXPECT_EQ(memory.bytes, before);
  for (Tag tag = 0; tag < 64; ++tag) issue({kBase, Opcode::TouchS, 128, 0, tag});
  EXPECT_EQ(drain(), std::vector(64, Response::Done)) << "all tags and credits are back";
}

TEST_F(JobControl, ResetEndsFlushingAndDropsTheLock) {
  perform(Opcode::Lock, kBase);
  perform(Opcode::ReadClNa, 0);
  reset();
  start();
  EXPECT_EQ(perform(Opcode::Lock, kBase + 128), Response::Done);
}

TEST_F(JobControl, ACleanEndLetsCommandsInFlightFinish) {
  issue({kBase, Opcode::WriteNa, 128});
  end_job(0);
  EXPECT_THAT(drain(), ElementsAre(Response::Done));
  EXPECT_EQ(psl.state(), JobState::Ended);
  EXPECT_TRUE(reports.errors.empty());
}

TEST_F(JobControl, AnErrorIsReportedAndDropsCommandsInFlight) {
  issue({kBase, Opcode::WriteNa, 128});
  end_job(0xBAD);
  EXPECT_TRUE(drain().empty());
  EXPECT_THAT(reports.errors, ElementsAre(0xBAD));
}

TEST_F(JobControl, TheTimebaseAnswersInTheNextCycleAt512Mhz) {
  const Cycle asked = psl.now();
  signal(FromAfu::kTimebaseRequest);
  psl.run(10);
  ASSERT_THAT(afu.cycles_of(ToAfu::kJob), ElementsAre(asked + 1));
  EXPECT_EQ(afu.seen.at(asked + 1).job, JobOpcode::Timebase);
  EXPECT_EQ(afu.seen.at(asked + 1).job_operand, (asked + 1) * 512 / 250);
}

TEST_F(JobControl, AWordIsWrittenOnBothHalvesAndReadFromTheLowOne) {
  psl.access({.data = 0xAABBCCDD, .offset = 4, .read = false, .doubleword = false});
  finish();
  EXPECT_EQ(afu.seen.begin()->second.mmio.data, 0xAABBCCDD'AABBCCDD);
  psl.access({.offset = 4, .doubleword = false});
  finish();
  EXPECT_EQ(psl.mmio_data(), 0x3333'4444U);
}

TEST_F(JobControl, AnAcknowledgeMayTakeTheLimitAndNoMore) {
  afu.answers = false;
  for (const Cycle delay : {kLimit, kLimit + 1}) {
    EXPECT_EQ(reports.halt, "");
    psl.run(Control::kAccessGap);
    for (Cycle cycle = 0; cycle < delay; ++cycle) signal(0);
    signal(FromAfu::kMmioAck);
    psl.access({.offset = 0x18});
    finish();
  }
  EXPECT_THAT(
      reports.halt,
      HasSubstr(
          "(no ah_mmack within 500 cycles of a 64-bit MMIO read at offset 0x18) [no-acknowledge]"));
}

TEST_F(JobControl, ASecondAcknowledgeIsNotTakenToAnswerTheNextAccess) {
  for (Cycle pause = 0; pause < Control::kAccessGap; ++pause) {
    psl.access({});
    finish();
    for (Cycle cycle = 0; cycle < pause; ++cycle) signal(0);
    signal(FromAfu::kMmioAck);
    psl.access({});
    finish();
    EXPECT_THAT(std::exchange(reports.violations, {}),
                ElementsAre(HasSubstr("[stray-acknowledge]")));
  }
}

TEST_F(JobControl, NamesTheSignalThatAResetAwaited) {
  afu.answers = false;
  reset();
  EXPECT_THAT(reports.halt, HasSubstr("(no ah_jdone within 500 cycles of Reset) [no-reset]"));
}

TEST_F(JobControl, NamesTheSignalThatAStartAwaited) {
  reset();
  afu.answers = false;
  start();
  EXPECT_THAT(reports.halt, HasSubstr("(no ah_jrunning within 500 cycles of Start) [no-start]"));
}

TEST_F(JobControl, AHaltedAfuIsReportedAndRunsNoMore) {
  signal(FromAfu::kHalted);
  drain();
  const Cycle halted = psl.now();
  reset();
  psl.run(100);
  EXPECT_THAT(reports.halt, HasSubstr("out of cheese"));
  EXPECT_EQ(psl.now(), halted);
}

TEST(DescriptorFields, AreDecodedIntoBytes) {
  std::map<std::uint32_t, std::uint64_t> words{{0x00, 0x0007'0100'0002'0004},
                                               {0x20, 1},
                                               {0x28, 0x100},
                                               {0x30, 0x0300'0000'0000'0010},
                                               {0x38, 0x200'0000},
                                               {0x40, 1},
                                               {0x48, 0x1000},
                                               {0x200, 0x14103206'00000000},
                                               {0x208, 0x05000012'00000000}};
  const auto read = [&](std::uint32_t offset) { return words[offset]; };
  const Descriptor descriptor = read_descriptor(read);
  EXPECT_EQ(descriptor.interrupts, 7);
  EXPECT_EQ(descriptor.processes, 256);
  EXPECT_TRUE(descriptor.directed() && !descriptor.dedicated());
  EXPECT_TRUE(descriptor.needs_windows && descriptor.needs_registers);
  EXPECT_EQ(descriptor.window_bytes, 65536U);
  EXPECT_EQ(descriptor.error_buffer_bytes, 4096U);
  EXPECT_THAT(read_record(descriptor, 1, read), testing::FieldsAre(0x1014, 0x0632, 5, 0x120000));
  EXPECT_FALSE(descriptor.has_record(2));
}

TEST(DescriptorFields, OfAllOnesPointNowhere) {
  const Descriptor descriptor = read_descriptor([](std::uint32_t) { return ~std::uint64_t{0}; });
  EXPECT_FALSE(descriptor.has_record(0));
  EXPECT_FALSE(descriptor.has_error_buffer());
}

}  // namespace
}  // namespace caper::psl::test

#include <fmt/core.h>

#include "tests/psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Checker : public Bench {
 protected:
  void expect_refused(const char* words) {
    const auto before = memory.bytes;
    EXPECT_THAT(drain(), ElementsAre(Response::Failed)) << words;
    EXPECT_THAT(std::exchange(reports.violations, {}),
                ElementsAre(AllOf(HasSubstr(words), HasSubstr("cycle "), HasSubstr("tag 0"))));
    EXPECT_EQ(memory.bytes, before);
  }
};

TEST_F(Checker, RefusesMalformedCommands) {
  const std::vector<std::pair<Command, const char*>> cases{
      {{kBase, Opcode{0x0123}, 128}, "[bad-opcode]"},
      {{kBase, Opcode::WriteNa, 0}, "[bad-size]"},
      {{kBase, Opcode::WriteNa, 24}, "[bad-size]"},
      {{kBase, Opcode::WriteNa, 256}, "[bad-size]"},
      {{kBase + 4, Opcode::WriteNa, 8}, "[misaligned]"},
      {{kBase, Opcode::WriteNa, 8, 0, 0, Ordering{5}}, "[bad-ordering]"},
      {{0, Opcode::Intreq}, "[bad-interrupt]"},
      {{4, Opcode::Intreq}, "[bad-interrupt]"},
  };
  for (const auto& [command, words] : cases) {
    issue(command);
    expect_refused(words);
  }
  issue({kBase, Opcode::WriteNa, 8, 1});
  expect_refused("[bad-context]");
  afu.read_latency = 2;
  issue({kBase, Opcode::WriteNa, 8});
  expect_refused("[bad-read-latency]");
  afu.read_latency = 1;
  perform(Opcode::WriteNa, kBase);
  afu.read_latency = 3;
  issue({kBase, Opcode::WriteNa, 8});
  expect_refused("[read-latency-changed]");
}

TEST_F(Checker, RefusesBadCommandParity) {
  issue({kBase, Opcode::WriteNa, 8}, FromAfu::kTagParity);
  expect_refused("[tag-parity]");
  issue({kBase, Opcode::WriteNa, 8}, FromAfu::kOpcodeParity);
  expect_refused("[opcode-parity]");
  issue({kBase, Opcode::WriteNa, 8}, FromAfu::kAddressParity);
  expect_refused("[address-parity]");
}

TEST_F(Checker, DataParityCountsOnlyInTheBytesWritten) {
  afu.bad_doublewords = 0xFFFF & ~(1U << 9);
  EXPECT_EQ(perform(Opcode::WriteNa, kBase + 72, 8), Response::Done);
  EXPECT_THAT(reports.violations, testing::IsEmpty());
  afu.lines[0][80] = ~memory.at(kBase + 80);
  EXPECT_EQ(perform(Opcode::WriteNa, kBase + 80, 1), Response::Derror);
  EXPECT_THAT(reports.violations, ElementsAre(HasSubstr("[data-parity]")));
  EXPECT_EQ(memory.at(kBase + 80), afu.lines[0][80]) << "it is written all the same";
  EXPECT_EQ(perform(Opcode::ReadClNa, kBase), Response::Flushed);
}

TEST_F(Checker, BadDataParityIsAFaultInTheModesThatFlushNothing) {
  afu.bad_doublewords = 0xFFFF;
  perform(Opcode::TouchS, kBase);
  for (const Ordering mode : {Ordering::Abort, Ordering::Pref, Ordering::Spec}) {
    EXPECT_EQ(perform(Opcode::WriteNa, kBase, 8, mode), Response::Fault);
    EXPECT_EQ(perform(Opcode::ReadClNa, kBase), Response::Done);
  }
  EXPECT_EQ(reports.violations.size(), 3U);
}

TEST_F(Checker, AFlushHasNoSize) {
  EXPECT_EQ(perform(Opcode::Flush, kBase + 3, 0), Response::Done);
  EXPECT_THAT(reports.warnings, testing::IsEmpty());
}

TEST_F(Checker, TheSixtyFifthCommandHasNoCredit) {
  for (Tag tag = 0; tag < 65; ++tag) issue({kBase, Opcode::TouchS, 128, 0, tag});
  std::vector expected(65, Response::Done);
  expected[0] = Response::Failed;
  EXPECT_EQ(drain(), expected);
  EXPECT_THAT(reports.violations,
              ElementsAre(AllOf(HasSubstr("[no-credit]"), HasSubstr("tag 64"))));
}

TEST_F(Checker, AReusedTagHalts) {
  issue({kBase, Opcode::ReadClNa, 128, 0, 9});
  issue({kBase, Opcode::ReadClNa, 128, 0, 9});
  drain();
  EXPECT_THAT(reports.halt, AllOf(HasSubstr("[tag-reused]"), HasSubstr("tag 9")));
  EXPECT_EQ(psl.state(), JobState::Halted);
}

TEST_F(Checker, RefusesACommandAfterTheJobHasEndedOrBeforeItStarts) {
  end_job(0);
  issue({kBase, Opcode::WriteNa, 8});
  expect_refused("[command-while-stopped]");

  reset();
  afu.script.emplace_back([](FromAfu& bus) {
    bus.signals |= FromAfu::kRunningChanged;
    bus.running = true;
  });
  drain();
  EXPECT_THAT(std::exchange(reports.violations, {}),
              ElementsAre(HasSubstr("[running-without-start]")));
  issue({kBase, Opcode::WriteNa, 8});
  expect_refused("[command-while-stopped]");
}

TEST_F(Checker, AReportNamesTheRuleCycleTagAndAddressAndShowsTheLastCommands) {
  for (int i = 0; i < 9; ++i) perform(Opcode::ReadClS, kBase);
  const Cycle start = psl.now();
  perform(Opcode::ReadClS, kBase);
  const Cycle cycle = psl.now();
  issue({kBase + 4, Opcode::WriteNa, 8, 0, 7});
  drain();
  const std::string& report = reports.violations.at(0);
  EXPECT_THAT(report, testing::StartsWith(fmt::format(
                          "protocol violation at cycle {}: ah_cea is not a multiple of ah_csize "
                          "(write_na of 8 bytes at 0x100004, tag 7) [misaligned]\n",
                          cycle)));
  EXPECT_THAT(report, testing::EndsWith(fmt::format(
                          "cycle {}: read_cl_s of 128 bytes at 0x100000, tag 0: DONE at cycle {}\n "
                          "   cycle {}: write_na of 8 bytes at 0x100004, tag 7: unanswered",
                          start, start + kHit, cycle)));
  EXPECT_EQ(std::ranges::count(report, '\n'), 9);
}

TEST_F(Checker, ReportsBrokenHandshakes) {
  signal(FromAfu::kMmioAck);
  drain();
  afu.script.emplace_back([](FromAfu& bus) { bus.bad_mmio_parity = true; });
  psl.access({});
  finish();
  signal(FromAfu::kJobAck);
  signal(FromAfu::kJobDone);
  drain();
  EXPECT_THAT(reports.violations,
              ElementsAre(HasSubstr("[stray-acknowledge]"), HasSubstr("[mmio-parity]"),
                          HasSubstr("[stray-job-acknowledge]"), HasSubstr("[done-while-running]")));
  EXPECT_EQ(statistics.violations, 4U);
}

}  // namespace
}  // namespace caper::psl::test

#include "psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Checker : public Bench {
 protected:
  void expect_refused(const char* words, Response response = Response::Failed) {
    const auto before = memory.bytes;
    EXPECT_THAT(drain(), ElementsAre(response)) << words;
    EXPECT_THAT(std::exchange(reports.violations, {}),
                ElementsAre(AllOf(HasSubstr(words), HasSubstr("cycle "), HasSubstr("tag 0"))));
    EXPECT_EQ(memory.bytes, before);
  }
};

TEST_F(Checker, RefusesMalformedCommands) {
  const std::vector<std::pair<Command, const char*>> cases{
      {{kBase, Opcode{0x0123}, 128}, "ah_com"},
      {{kBase, Opcode::WriteNa, 0}, "ah_csize is not"},
      {{kBase, Opcode::WriteNa, 24}, "ah_csize is not"},
      {{kBase, Opcode::WriteNa, 256}, "ah_csize is not"},
      {{kBase + 4, Opcode::WriteNa, 8}, "ah_cea is not"},
      {{kBase, Opcode::WriteNa, 8, 0, 0, Ordering{5}}, "ah_cabt"},
      {{0, Opcode::Intreq}, "interrupt number"},
      {{4, Opcode::Intreq}, "interrupt number"},
  };
  for (const auto& [command, words] : cases) {
    issue(command);
    expect_refused(words);
  }
  issue({kBase, Opcode::WriteNa, 8, 1});
  expect_refused("ah_cch", Response::Context);
  afu.read_latency = 2;
  issue({kBase, Opcode::WriteNa, 8});
  expect_refused("ah_brlat");
}

TEST_F(Checker, RefusesBadCommandParity) {
  issue({kBase, Opcode::WriteNa, 8}, FromAfu::kTagParity);
  expect_refused("ah_ctagpar");
  issue({kBase, Opcode::WriteNa, 8}, FromAfu::kOpcodeParity);
  expect_refused("ah_compar");
  issue({kBase, Opcode::WriteNa, 8}, FromAfu::kAddressParity);
  expect_refused("ah_ceapar");
}

TEST_F(Checker, DataParityCountsOnlyInTheBytesWritten) {
  afu.bad_doublewords = 0xFFFF & ~(1U << 9);
  EXPECT_EQ(perform(Opcode::WriteNa, kBase + 72, 8), Response::Done);
  issue({kBase + 80, Opcode::WriteNa, 1});
  expect_refused("ah_brpar", Response::Derror);
  EXPECT_EQ(perform(Opcode::ReadClNa, kBase), Response::Flushed);
}

TEST_F(Checker, TheSixtyFifthCommandHasNoCredit) {
  for (Tag tag = 0; tag < 65; ++tag) issue({kBase, Opcode::TouchS, 128, 0, tag});
  std::vector expected(64, Response::Done);
  expected.push_back(Response::Failed);
  EXPECT_EQ(drain(), expected);
  EXPECT_THAT(reports.violations, ElementsAre(AllOf(HasSubstr("credit"), HasSubstr("tag 64"))));
}

TEST_F(Checker, AReusedTagHalts) {
  issue({kBase, Opcode::ReadClNa, 128, 0, 9});
  issue({kBase, Opcode::ReadClNa, 128, 0, 9});
  drain();
  EXPECT_THAT(reports.halt, AllOf(HasSubstr("ah_ctag"), HasSubstr("tag 9")));
  EXPECT_EQ(psl.state(), JobState::Halted);
}

TEST_F(Checker, RefusesACommandAfterTheJobHasEnded) {
  end_job(0);
  issue({kBase, Opcode::WriteNa, 8});
  expect_refused("ah_jrunning is low");
}

TEST_F(Checker, ReportsBrokenHandshakes) {
  signal(FromAfu::kMmioAck);
  drain();
  afu.script.emplace_back([](FromAfu& bus) { bus.bad_mmio_parity = true; });
  psl.access({});
  finish();
  signal(FromAfu::kJobDone);
  drain();
  EXPECT_THAT(reports.violations,
              ElementsAre(HasSubstr("ah_mmack without"), HasSubstr("ah_mmdatapar"),
                          HasSubstr("ah_jdone while ah_jrunning")));
  EXPECT_EQ(statistics.violations, 3U);
}

}  // namespace
}  // namespace caper::psl::test

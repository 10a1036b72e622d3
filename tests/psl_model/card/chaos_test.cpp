#include <random>
#include <set>

#include "tests/psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void issue_64_mixed(System& system, unsigned seed) {
  std::mt19937 random(seed);
  for (Tag tag = 0; tag < 64; ++tag) {
    const Opcode opcode = kCommandKinds[random() % kCommandKinds.size()].opcode;
    const Address address = opcode == Opcode::Intreq ? 1 : kBase + random() % 48 * kLineBytes;
    system.issue({address, opcode, 128, 0, tag, static_cast<Ordering>(random() % 4)});
  }
}

TEST(ChaosAtThePort, AnswersEachTagOnceAfterItsTransfersAndReturnsEveryCredit) {
  // The script heeds neither the rules of order, nor a credit that is taken back.
  System system({.credits = 96,
                 .chaos = ChaosKinds::all().without(ChaosKind::Rules).without(ChaosKind::Room),
                 .seed = 1});
  for (unsigned seed = 0; seed < 1000; ++seed) {
    system.afu.seen.clear();
    system.afu.credits_returned = 0;
    issue_64_mixed(system, seed);
    system.drain();
    std::set<Tag> answered;
    for (const auto& [cycle, in] : system.afu.seen) {
      if ((in.signals & ToAfu::kResponse) != 0) {
        ASSERT_TRUE(answered.insert(in.response_tag).second);
      }
      ASSERT_FALSE((in.signals & ToAfu::kDeliver) != 0 && answered.contains(in.deliver.tag));
      ASSERT_FALSE((in.signals & ToAfu::kCollect) != 0 && answered.contains(in.collect.tag));
    }
    ASSERT_EQ(answered.size(), 64U);
    ASSERT_EQ(system.afu.credits_returned, 64);
  }
  EXPECT_THAT(system.reports.violations, testing::IsEmpty());
  for (const Response code :
       {Response::Paged, Response::Flushed, Response::Fault, Response::Nlock}) {
    EXPECT_GT(system.statistics.responses_by_code[static_cast<std::size_t>(code)], 0U);
  }
  EXPECT_GT(system.statistics.evictions, 0U);
}

TEST(ChaosAtThePort, EnforcesTheRulesThatIbmsSimulatorLetsPass) {
  for (const bool chaos : {false, true}) {
    System system({.chaos = chaos ? ChaosKinds::all() : ChaosKinds{}});
    EXPECT_EQ(system.perform(Opcode::ReadClNa, kBase, 32),
              chaos ? Response::Failed : Response::Done);
    system.psl.access({.doubleword = false});
    system.finish();
    if (chaos) {
      EXPECT_THAT(system.reports.violations,
                  ElementsAre(HasSubstr("[not-a-line]"), HasSubstr("[mmio-halves]")));
    } else {
      EXPECT_THAT(system.reports.violations, testing::IsEmpty());
      EXPECT_THAT(system.reports.warnings, ElementsAre(HasSubstr("[not-a-line]")));
    }
  }
}

TEST(ChaosAtThePort, TakesCreditsBackButOnlyWithManyToSpare) {
  System system({.chaos = only(ChaosKind::Credits)});
  int credits = 64;
  int taken = 0;
  for (int round = 0; round < 20; ++round) {
    for (Tag tag = 0; tag < 48; ++tag) system.issue({kBase, Opcode::TouchS, 128, 0, tag});
    system.psl.run(48 + kWalk + kLatency + 48 * kHit);
    credits -= 48;
    for (const auto& [cycle, in] : std::exchange(system.afu.seen, {})) {
      if ((in.signals & ToAfu::kResponse) == 0) continue;
      credits += in.credits;
      taken += in.credits < 0;
    }
    ASSERT_EQ(credits, 64);
  }
  EXPECT_GT(taken, 0);
  EXPECT_THAT(system.reports.violations, testing::IsEmpty());
}

TEST(ChaosAtThePort, FailsAnAfuThatCountsOnTheProfilesCredits) {
  for (const unsigned seed : {0U, 1U}) {
    System system({.chaos = only(ChaosKind::Room), .seed = seed});
    for (Tag tag = 0; tag < 64; ++tag) system.issue({kBase, Opcode::TouchS, 128, 0, tag});
    system.drain();
    EXPECT_EQ(system.reports.violations.empty(), seed == 0);
  }
}

TEST(ChaosAtThePort, NamesWriteDataThatChangesBeforeItsResponse) {
  System system({.chaos = ChaosKinds::all().without(ChaosKind::Faults)});
  for (int write = 0; write < 40 && system.reports.violations.empty(); ++write) {
    system.issue({kBase, Opcode::WriteNa, 8, 0, 0, Ordering::Abort});
    for (unsigned cycle = 0; cycle == 0 || system.psl.in_flight() != 0; ++cycle) {
      system.afu.lines[0][5] = static_cast<std::byte>(cycle);
      system.psl.run(1);
    }
  }
  EXPECT_THAT(system.reports.violations, ElementsAre(HasSubstr("[write-data-changed]")));
}

}  // namespace
}  // namespace caper::psl::test

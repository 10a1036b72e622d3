#include "tests/psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using enum Opcode;

class BurstsOfWork : public Bench {
 protected:
  static constexpr Cycle kJourney = 110;
  /// The scripted AFU acknowledges in one cycle, and issues in the next.
  static constexpr Cycle kToFirstCommand = kJourney + 2;

  void ring() {
    psl.let_burst_end();
    psl.access({.read = false});
    finish();
  }
  bool host_dependent() {
    ring();
    return reports.bursts.back().host_dependent;
  }
};

TEST_F(BurstsOfWork, RunFromTheWriteToTheLastResponseWhateverTheHostsPace) {
  for (const Cycle pause : {5000U, 0U, 37U}) {
    psl.run(pause);
    ring();
    ring();
    issue({kBase, ReadClNa, 128});
    psl.run(9);
    psl.access({});
    drain();
  }
  reset();
  EXPECT_THAT(reports.bursts,
              ElementsAre(FieldsAre(kToFirstCommand + kWalk + kLatency, 1, 1, 128, 0, false),
                          FieldsAre(kToFirstCommand + kLatency, 1, 1, 128, 0, false),
                          FieldsAre(kToFirstCommand + kLatency, 1, 1, 128, 0, false)));
  EXPECT_EQ(statistics.cycles, 3 * (kToFirstCommand + kLatency) + kWalk);
  EXPECT_EQ(statistics.mmio_cycles, 6 * kJourney + 3 * 220);
}

TEST_F(BurstsOfWork, AHostThatAnswersTheStatusAtOnceStillStartsANewOne) {
  afu.lines[0].fill(std::byte{0xD0});
  issue({kBase, WriteNa, 8});
  while (memory.at(kBase) != std::byte{0xD0}) psl.run(1);
  for (int cycle = 0; cycle < 8; ++cycle) signal(0);
  issue({1, Intreq});
  EXPECT_FALSE(host_dependent());
  EXPECT_EQ(reports.bursts.back().commands, 2U);
  EXPECT_THAT(reports.interrupts, ElementsAre(1));
}

TEST_F(BurstsOfWork, AreMarkedWhenTheHostStepsIn) {
  perform(ReadClS, kBase);
  perform(ReadClNa, kBase + 128);
  perform(WriteNa, kBase + 128, 8);
  perform(ReadClNa, kBase + 128);
  EXPECT_FALSE(host_dependent()) << "its own store";

  memory.at(kBase) ^= std::byte{1};
  perform(ReadClS, kBase);
  EXPECT_FALSE(host_dependent()) << "a store between bursts";

  for (const Opcode opcode : {ReadClNa, ReadClS}) {
    perform(opcode, kBase + 256);
    memory.at(kBase + 300) ^= std::byte{1};
    perform(opcode, kBase + 256);
    EXPECT_TRUE(host_dependent());
  }

  issue({kBase + 512, ReadClNa, 128});
  psl.run(20);
  ring();
  drain();
  EXPECT_TRUE(host_dependent()) << "a write in mid-burst";
  EXPECT_EQ(statistics.host_dependent_bursts, 3U);
  EXPECT_EQ(statistics.burst_count, 5U);
}

TEST_F(BurstsOfWork, AnyKindOfPollingLoopIsMarkedOnceTheHostStores) {
  for (const Command& other : {Command{kBase + 8, ReadPna, 8}, Command{kBase + 64, ReadPna, 1},
                               Command{kBase + 16384, ReadClNa, 128},
                               Command{kBase + 8, WriteNa, 8}, Command{kBase, ReadClNa, 128}}) {
    for (const bool host_stores : {false, true}) {
      for (unsigned round = 0; round < 3; ++round) {
        if (round == 2 && host_stores) memory.at(kBase) ^= std::byte{1};
        perform(ReadPna, kBase, 8);
        afu.lines[0][8] = static_cast<std::byte>(round);
        perform(other.opcode, other.address, other.size);
      }
      EXPECT_EQ(host_dependent(), host_stores) << describe(other);
    }
  }
}

TEST_F(BurstsOfWork, AnotherCardsSnoopMarksTheNextOneButNotAfterAFreshAttach) {
  TestCard other({}, memory, coherence_bus);
  for (const bool attach_again : {false, true}) {
    perform(ReadClS, kBase);
    other.perform(WriteNa, kBase);
    if (attach_again) reset(), start();
    ring();
    perform(ReadClS, kBase);
    EXPECT_EQ(host_dependent(), !attach_again);
  }
}

TEST(BurstsWithTimeLimits, AreMarkedIfAClaimIsCarriedIntoThem) {
  for (const Opcode claim : {Lock, ReadClRes}) {
    for (const Cycle pause : {20U, 5000U}) {
      System system({.lock_timeout_ns = 4000, .reservation_timeout_ns = 4000});
      system.perform(claim, kBase);
      system.psl.run(pause);
      system.psl.access({.read = false});
      system.finish();
      system.perform(ReadClS, kBase);
      EXPECT_TRUE(system.statistics.open_burst.host_dependent);
      EXPECT_EQ(system.statistics.host_dependent_bursts, 1U);
    }
  }
}

TEST(BurstsUnderChaos, DoNotDependOnTheJobBefore) {
  const auto second_job = [](int polls) {
    System system({.chaos = ChaosKinds::all().without(ChaosKind::Faults)});
    for (const int reads : {polls, 10}) {
      for (int i = 0; i < reads; ++i) system.perform(ReadClNa, kBase);
      system.reset();
      system.start();
    }
    return system.reports.bursts.at(1).cycles;
  };
  EXPECT_EQ(second_job(5), second_job(50));
}

TEST(LatencyHistogram, BucketsMeetAndHoldTheirOwnLatencies) {
  for (std::size_t bucket = 1; bucket < Histogram::kBuckets; ++bucket) {
    EXPECT_EQ(Histogram::bucket_of(Histogram::start_of(bucket)), bucket);
    EXPECT_EQ(Histogram::bucket_of(Histogram::start_of(bucket) - 1), bucket - 1);
  }
  EXPECT_EQ(Histogram::bucket_of(kNever), Histogram::kBuckets - 1);
}

}  // namespace
}  // namespace caper::psl::test

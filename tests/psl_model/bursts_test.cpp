#include "psl_model/bench.hpp"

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
              ElementsAre(FieldsAre(kToFirstCommand + kWalk + kLatency, 1, 128, 0, false),
                          FieldsAre(kToFirstCommand + kLatency, 1, 128, 0, false),
                          FieldsAre(kToFirstCommand + kLatency, 1, 128, 0, false)));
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

TEST(LatencyHistogram, BucketsMeetAndHoldTheirOwnLatencies) {
  for (std::size_t bucket = 1; bucket < Histogram::kBuckets; ++bucket) {
    EXPECT_EQ(Histogram::bucket_of(Histogram::start_of(bucket)), bucket);
    EXPECT_EQ(Histogram::bucket_of(Histogram::start_of(bucket) - 1), bucket - 1);
  }
  EXPECT_EQ(Histogram::bucket_of(kNever), Histogram::kBuckets - 1);
}

}  // namespace
}  // namespace caper::psl::test

// A card's lock holds the host back. The model's can't, so it must get the same result or fail.
#include "tests/psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum Opcode;
using enum Response;

class Locks : public Bench {
 protected:
  void host_stores() { memory.at(kBase) = stored = ~memory.at(kBase); }
  void expect_failure() {
    EXPECT_THAT(reports.violations, ElementsAre(HasSubstr("broken lock")));
    EXPECT_EQ(memory.at(kBase), stored) << "the host's store is kept";
    reports.violations.clear();
    reset();
    start();
  }
  void TearDown() override { EXPECT_THAT(reports.violations, testing::IsEmpty()); }

  std::byte stored{};
};

TEST_F(Locks, OneLineIsLockedAtATimeAndAHostStoreRefusesTheWriteUnlock) {
  EXPECT_EQ(perform(Unlock, kBase), Nlock);
  EXPECT_EQ(perform(ReadClLck, kBase), Done);
  EXPECT_EQ(perform(ReadClLck, kBase + 128), Nlock);
  host_stores();
  EXPECT_EQ(perform(WriteUnlock, kBase), Nlock);
  EXPECT_EQ(memory.at(kBase), stored);
  EXPECT_EQ(perform(WriteMi, kBase), Done) << "the AFU knows that it has no lock";
  EXPECT_EQ(perform(ReadClLck, kBase + 128), Done);
  EXPECT_EQ(perform(WriteUnlock, kBase + 128), Done);
}

TEST_F(Locks, APlainWriteOverAHostStoreFailsTheRun) {
  for (const Opcode write : {WriteMi, WriteMs, WriteNa, WriteInj}) {
    for (const std::string_view moment : {"before the write", "after it", "in the commit"}) {
      SCOPED_TRACE(moment);
      perform(ReadClLck, kBase);
      afu.lines[0][1] ^= std::byte{1};
      if (moment == "before the write") host_stores();
      perform(write, kBase, 8);
      if (moment == "after it") host_stores();
      if (moment == "in the commit") memory.before_swap = [this](Address) { host_stores(); };
      perform(Unlock, kBase);
      memory.before_swap = nullptr;
      expect_failure();
    }
  }
}

TEST_F(Locks, AHostStoreBeforeTheFirstReadOrAfterTheLastAccessDoesNoHarm) {
  EXPECT_EQ(perform(Lock, kBase), Done);
  afu.lines[0][9] = std::byte{77};
  EXPECT_EQ(perform(WriteMi, kBase + 9, 1), Done);
  host_stores();
  EXPECT_EQ(perform(ReadClM, kBase), Done);
  EXPECT_EQ(afu.lines[0][0], stored);
  afu.lines[0][1] ^= std::byte{1};
  EXPECT_EQ(perform(WriteMi, kBase, 8), Done);
  EXPECT_EQ(perform(Unlock, kBase), Done);
  EXPECT_TRUE(std::equal(afu.lines[0].begin(), afu.lines[0].end(), &memory.at(kBase)));
  EXPECT_EQ(memory.at(kBase + 9), std::byte{77});

  perform(ReadClLck, kBase);
  host_stores();
  EXPECT_EQ(perform(Unlock, kBase), Done);
}

TEST_F(Locks, TheHostSeesNoWriteUntilTheLockEndsOrTheAfuCouldTellOfIt) {
  const std::vector<std::function<void()>> endings{
      [&] { perform(Unlock, kBase); },        [&] { perform(WriteUnlock, kBase + 64, 1); },
      [&] { perform(EvictI, kBase); },        [&] { perform(Intreq, 1); },
      [&] { perform(WriteNa, kBase + 128); }, [&] { psl.access({}), finish(); },
      [&] { end_job(0), drain(); },           [&] { reset(); }};
  for (const auto& end_lock : endings) {
    const auto before = memory.bytes;
    perform(ReadClLck, kBase);
    for (const std::size_t at : {8U, 100U}) {
      afu.lines[0][at] = ~before[at];
      perform(WriteMi, kBase + at, 1);
    }
    EXPECT_TRUE(memory.bytes == before);
    end_lock();
    EXPECT_EQ(memory.at(kBase + 8), ~before[8]);
    EXPECT_EQ(memory.at(kBase + 100), ~before[100]);
    reset();
    start();
  }
}

TEST_F(Locks, HeldWritesReachTheHostInTheirOwnOrder) {
  std::vector<Address> order;
  memory.before_swap = [&](Address address) { order.push_back(address - kBase); };
  perform(ReadClLck, kBase);
  for (const Address at : {0U, 120U, 64U, 8U}) perform(WriteMi, kBase + at, 8);
  perform(Unlock, kBase);
  EXPECT_THAT(order, ElementsAre(112, 64, 0));
}

TEST_F(Locks, AnMmioAnswerWaitsForTheLockToEnd) {
  const auto before = memory.bytes;
  perform(ReadClLck, kBase);
  afu.lines[0].fill(std::byte{0xEE});
  perform(WriteMi, kBase, 8);
  psl.access({});
  for (int slice = 0; slice < 4; ++slice) psl.run(256);
  EXPECT_TRUE(psl.busy());
  EXPECT_TRUE(memory.bytes == before);
  perform(WriteUnlock, kBase + 8, 8);
  EXPECT_FALSE(psl.busy());
}

TEST_F(Locks, AHostStoreElsewhereInTheLineIsSeenWhenAnInterruptShowsTheWrites) {
  perform(ReadClLck, kBase);
  perform(WriteMi, kBase + 64, 8);
  host_stores();
  perform(Intreq, 1);
  expect_failure();
}

TEST_F(Locks, AHostStoreBetweenTwoReadsFailsTheRunUnlessTheAfuWillBeginAgain) {
  for (const Opcode release : {WriteUnlock, Unlock}) {
    perform(ReadClLck, kBase);
    host_stores();
    perform(ReadClS, kBase);
    EXPECT_EQ(perform(release, kBase), Nlock);
    EXPECT_EQ(reports.violations.empty(), release == WriteUnlock);
  }
  expect_failure();
}

TEST_F(Locks, AHostStoreBetweenAWriteAndTheWriteUnlockFailsTheRun) {
  perform(ReadClLck, kBase);
  perform(WriteMi, kBase + 8, 8);
  host_stores();
  EXPECT_EQ(perform(WriteUnlock, kBase, 8), Nlock);
  expect_failure();
}

TEST(LockTimeOut, IsTheHardwaresOwnAndFailsNothing) {
  System system({.lock_timeout_ns = 400});
  system.perform(ReadClLck, kBase);
  system.psl.run(1000);
  system.memory.at(kBase) ^= std::byte{1};
  EXPECT_EQ(system.perform(WriteMi, kBase, 8), Done);
  EXPECT_EQ(system.perform(Unlock, kBase), Nlock);
  EXPECT_THAT(system.reports.violations, testing::IsEmpty());
}

}  // namespace
}  // namespace caper::psl::test

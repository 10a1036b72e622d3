#include "tests/psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum Opcode;

class Caching : public Bench {
 protected:
  /// So that latencies hold no translation.
  Caching() {
    for (Address at = kBase; at < FlatMemory::kReadOnly; at += 0x10000) perform(EvictI, at);
  }
};

TEST_F(Caching, EachCommandLeavesItsLineAsTheManualSays) {
  struct Case {
    Opcode opcode;
    bool readable, writable;
  };
  Address line = kBase;
  for (const auto& [opcode, readable, writable] :
       std::initializer_list<Case>{{ReadClNa, false, false},
                                   {ReadPna, false, false},
                                   {WriteNa, false, false},
                                   {WriteInj, false, false},
                                   {ReadClS, true, false},
                                   {TouchS, true, false},
                                   {ReadClM, true, true},
                                   {ReadClRes, true, true},
                                   {TouchM, true, true},
                                   {WriteMi, true, true},
                                   {WriteMs, true, true},
                                   {ReadClLck, true, true}}) {
    SCOPED_TRACE(find_kind(opcode)->name);
    line += kLineBytes;
    EXPECT_EQ(latency_of(opcode, line), kLatency);
    EXPECT_EQ(latency_of(ReadClNa, line), readable ? kHit : kLatency);
    EXPECT_EQ(latency_of(WriteMi, line), writable ? kHit : kLatency);
  }
}

TEST_F(Caching, PushEvictAndFlushWriteAModifiedLineBack) {
  for (const Opcode opcode : {PushS, PushI, EvictI, Flush}) {
    perform(WriteMi, kBase);
    const Statistics before = statistics;
    EXPECT_EQ(latency_of(opcode, kBase), kLatency);
    EXPECT_EQ(statistics.write_backs, before.write_backs + 1);
    EXPECT_EQ(statistics.lines_to_host, before.lines_to_host + 1);
    EXPECT_EQ(latency_of(ReadClS, kBase), opcode == PushS ? kHit : kLatency);
  }
  EXPECT_EQ(latency_of(EvictI, kBase), kHit) << "a shared line needs no write-back";
}

TEST_F(Caching, APushDoesNothingToALineThatIsNotModified) {
  for (const Opcode push : {PushS, PushI}) {
    perform(ReadClS, kBase);
    EXPECT_EQ(latency_of(push, kBase), kHit);
    EXPECT_EQ(latency_of(ReadClS, kBase), kHit);
  }
}

TEST_F(Caching, TouchIFetchesNoDataSoOnlyAWriteOfTheWholeLineHits) {
  Address line = kBase;
  for (const auto& [opcode, size, hits] :
       {std::tuple<Opcode, std::uint16_t, bool>(WriteMi, 128, true),
        {WriteMs, 128, true},
        {WriteMi, 8, false},
        {ReadClS, 128, false},
        {ReadClM, 128, false},
        {ReadClNa, 128, false},
        {TouchM, 128, false}}) {
    SCOPED_TRACE(find_kind(opcode)->name);
    EXPECT_EQ(latency_of(TouchI, line += kLineBytes), kLatency);
    const std::uint64_t fetched = statistics.lines_to_card;
    EXPECT_EQ(latency_of(opcode, line, size), hits ? kHit : kLatency);
    EXPECT_EQ(statistics.lines_to_card - fetched, hits ? 0U : 1U);
  }
  perform(TouchI, kBase);
  perform(EvictI, kBase);
  EXPECT_EQ(statistics.write_backs, 0U);
}

TEST_F(Caching, OnlyWhatMustCrossTheLinkDoes) {
  perform(WriteMi, kBase);
  perform(TouchI, kBase + 128);
  EXPECT_EQ(statistics.lines_to_card + statistics.lines_to_host, 0U);
  perform(WriteMi, kBase + 256, 8);
  perform(ReadClS, kBase + 384);
  perform(ReadClM, kBase + 384);
  EXPECT_EQ(statistics.lines_to_card, 2U);
}

TEST(CacheShape, TheLeastRecentlyUsedLineOfAFullSetGoes) {
  System system({.cache_kib = 4, .cache_ways = 2});
  const auto in_set = [](Address way) { return kBase + way * 2048; };
  system.perform(WriteMi, in_set(0));
  system.perform(WriteMi, in_set(1));
  system.perform(ReadClS, kBase + 128);
  system.perform(ReadClS, in_set(0));
  EXPECT_EQ(system.statistics.evictions, 0U);
  system.perform(ReadClS, in_set(2));
  EXPECT_EQ(system.statistics.evictions, 1U);
  EXPECT_EQ(system.statistics.write_backs, 1U);
  EXPECT_GT(system.latency_of(ReadClNa, in_set(1)), kLatency) << "it waits for its write-back";
  EXPECT_EQ(system.latency_of(ReadClNa, in_set(0)), kHit);
}

TEST_F(Caching, AWorkingSetOfTheCachesSizeStaysInIt) {
  for (int pass = 0; pass < 2; ++pass) {
    for (Address at = 0; at < 256 * 1024; at += kLineBytes) perform(TouchS, kBase + at);
  }
  EXPECT_EQ(statistics.misses, 2048U);
  EXPECT_EQ(statistics.hits, 2048U);
}

TEST_F(Caching, AHostStoreIsASnoopAndTheNewDataIsRead) {
  for (const Opcode first : {ReadClS, WriteMi}) {
    perform(first, kBase);
    const std::uint64_t snoops = statistics.snoops;
    memory.at(kBase + 77) ^= std::byte{0x55};
    EXPECT_EQ(latency_of(ReadClS, kBase), kLatency);
    EXPECT_EQ(afu.lines[0][77], memory.at(kBase + 77));
    EXPECT_EQ(statistics.snoops, snoops + 1);
  }
}

TEST_F(Caching, AWriteBackMovesNoDataOverAHostStore) {
  perform(WriteMi, kBase, 8);
  memory.at(kBase + 3) = std::byte{9};
  perform(EvictI, kBase);
  EXPECT_EQ(memory.at(kBase + 3), std::byte{9});
}

TEST_F(Caching, AHitOvertakesAMissButNotOnItsOwnLine) {
  perform(ReadClS, kBase);
  afu.lines[2].fill(std::byte{0xEE});
  issue({kBase + 128, ReadClNa, 128, 0, 1});
  issue({kBase, WriteNa, 128, 0, 2});
  issue({kBase, ReadClNa, 128, 0, 3});
  perform(TouchS, kBase + 256);
  EXPECT_EQ(afu.lines[3], afu.lines[2]);
  EXPECT_GE(statistics.same_line_stalls, kLatency - 10);

  issue({kBase + 128, ReadClNa, 128, 0, 1});
  issue({kBase + 256, ReadClNa, 128, 0, 2});
  psl.run(2 * kLatency);
  EXPECT_THAT(afu.responses, ElementsAre(testing::Key(2), testing::Key(1)));
}

TEST_F(Caching, AReservationOutlivesEvictionButNotAHostStoreMeanwhile) {
  for (const bool host_stores : {false, true}) {
    perform(ReadClRes, kBase);
    perform(EvictI, kBase);
    if (host_stores) memory.at(kBase + 100) ^= std::byte{1};
    EXPECT_EQ(perform(WriteC, kBase, 8), host_stores ? Response::Nres : Response::Done);
  }
}

TEST_F(Caching, ACommitSwapsItsWholeOperandEvenWhereNothingChanges) {
  for (const std::uint16_t size : std::array<std::uint16_t, 5>{1, 2, 4, 8, 16}) {
    for (const auto& [claim, commit, lost] :
         {std::tuple(ReadClRes, WriteC, Response::Nres),
          std::tuple(ReadClLck, WriteUnlock, Response::Nlock)}) {
      perform(claim, kBase);
      const std::byte first = afu.lines[0][0];
      if (size > 1) afu.lines[0][0] = ~first;
      memory.before_swap = [&](Address) { memory.at(kBase + size - 1) ^= std::byte{1}; };
      EXPECT_EQ(perform(commit, kBase, size), lost);
      EXPECT_TRUE(size == 1 || memory.at(kBase) == first);
    }
  }
}

TEST_F(Caching, AWideCommitIsLostAtItsFirstChangeAndFailsTheRunAtALaterOne) {
  for (const Address contested : {kBase, kBase + 96}) {
    perform(ReadClRes, kBase);
    const Line before = afu.lines[0];
    for (const std::size_t at : {8U, 96U, 120U}) afu.lines[0][at] = ~before[at];
    memory.before_swap = [&](Address at) {
      if (at == contested) memory.at(at + 1) ^= std::byte{1};
    };
    const bool torn = contested != kBase;
    EXPECT_EQ(perform(WriteC, kBase), torn ? Response::Done : Response::Nres);
    EXPECT_EQ(memory.at(kBase + 96), before[96]);
    EXPECT_EQ(memory.at(kBase + 120), torn ? ~before[120] : before[120]);
  }
  EXPECT_THAT(reports.violations, ElementsAre(HasSubstr("torn atomic")));
  EXPECT_EQ(statistics.torn_atomics, 1U);
}

TEST_F(Caching, AThousandLossesInARowAreWarnedOf) {
  const auto lose = [&](int times) {
    for (int i = 0; i < times; ++i) perform(WriteC, kBase, 8);
  };
  lose(999);
  perform(ReadClRes, kBase);
  perform(WriteC, kBase, 8);
  lose(999);
  EXPECT_THAT(reports.warnings, testing::IsEmpty());
  lose(1);
  EXPECT_THAT(reports.warnings, ElementsAre(HasSubstr("1000 times in a row")));
  EXPECT_EQ(statistics.lost_atomics, 1999U);
}

TEST(ClaimLimits, ALockAndAReservationTimeOutOnlyIfTheProfileSaysSo) {
  for (const double limit : {0, 4000, 40'000}) {
    System system({.lock_timeout_ns = limit, .reservation_timeout_ns = limit});
    system.perform(ReadClRes, kBase);
    system.perform(Lock, kBase);
    system.psl.run(1000);
    EXPECT_EQ(system.perform(WriteC, kBase, 8), limit == 4000 ? Response::Nres : Response::Done);
    EXPECT_EQ(system.perform(Unlock, kBase), limit == 4000 ? Response::Nlock : Response::Done);
  }
}

}  // namespace
}  // namespace caper::psl::test

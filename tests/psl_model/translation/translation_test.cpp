#include "tests/psl_model/bench.hpp"

namespace caper::psl::test {
namespace {

using testing::ElementsAre;
using enum Opcode;
using enum Response;
using Translation = Bench;

constexpr Cycle kPageFault = 2500;
constexpr Address kPageA = kBase, kPageB = kBase + 0x20000;

/// By tag, since responses come in any order.
std::vector<Response> answers_to(TestCard& card, std::initializer_list<Command> commands) {
  Tag tag = 0;
  for (Command command : commands) {
    command.tag = tag++;
    card.issue(command);
  }
  card.psl.run(10 * kPageFault);
  std::ranges::sort(card.afu.responses);
  return card.drain();
}

Command read_of(Address address, Ordering ordering) {
  return {address, ReadClNa, 128, 0, 0, ordering};
}

TEST(TranslationCosts, AreThoseOfTheEratTheTlbAndTheWalk) {
  System system({.page_kib = 4, .erat_entries = 4, .tlb_entries = 8});
  const auto cost = [&](Address page) {
    return system.latency_of(ReadClNa, kBase + page * 4096) - kLatency;
  };
  for (Address page = 0; page < 8; ++page) EXPECT_EQ(cost(page), kWalk);
  EXPECT_EQ(cost(7), 0U);
  EXPECT_EQ(cost(1), 16U);
  EXPECT_EQ(cost(1), 0U);
  EXPECT_EQ(cost(8), kWalk);
  EXPECT_EQ(cost(0), kWalk);
  EXPECT_EQ(system.statistics.erat_misses, 11U);
  EXPECT_EQ(system.statistics.tlb_misses, 10U);
}

TEST(TranslationCosts, LargerPagesMissLess) {
  for (const auto& [kib, misses] : {std::pair(4U, 64U), {64U, 4U}, {2048U, 1U}, {1U << 20, 1U}}) {
    System system({.page_kib = kib});
    for (Address at = kBase; at < FlatMemory::kReadOnly; at += 2048) system.perform(TouchS, at);
    EXPECT_EQ(system.statistics.tlb_misses, misses);
  }
}

TEST(TranslationCosts, AnAbsentPageCostsOneFault) {
  for (const Residency resident : {Residency::Touched, Residency::Real}) {
    System system({.resident = resident});
    system.memory.swapped_out = kPageA;
    EXPECT_EQ(system.perform(TouchS, kPageA, 128, Ordering::Pref), Fault);
    EXPECT_EQ(system.latency_of(ReadClNa, kPageA), kLatency + kWalk + kPageFault);
    EXPECT_EQ(system.latency_of(ReadClNa, kPageA + 4096), kLatency);
    system.perform(ReadClNa, kPageB);
    EXPECT_EQ(system.statistics.page_faults, resident == Residency::Real ? 1U : 2U);
    EXPECT_EQ(system.statistics.host_dependent_bursts, resident == Residency::Real ? 1U : 0U);
    EXPECT_TRUE(system.reports.faults.empty());
  }
}

TEST(TranslationCosts, PrefaultingSparesTheWedsPageOrEveryFault) {
  for (const auto& [mode, at_wed, elsewhere] :
       {std::tuple(Prefault::None, kWalk + kPageFault, kWalk + kPageFault),
        {Prefault::Wed, 16, kWalk + kPageFault},
        {Prefault::All, 16, kWalk}}) {
    System system({.resident = Residency::Touched});
    system.attachment.wed = kPageA;
    system.attachment.prefault = mode;
    system.reset();
    system.start();
    EXPECT_EQ(system.latency_of(ReadClNa, kPageA), kLatency + at_wed);
    EXPECT_EQ(system.latency_of(ReadClNa, kPageB), kLatency + elsewhere);
  }
}

TEST_F(Translation, SpecNeedsACachedTranslationWhichATouchProvides) {
  EXPECT_EQ(perform(ReadClNa, kPageA, 128, Ordering::Spec), Fault);
  EXPECT_EQ(perform(TouchS, kPageA + 128, 128, Ordering::Pref), Done);
  EXPECT_EQ(latency_of(ReadClNa, kPageA, 128, Ordering::Spec), kLatency);
}

TEST(OrderingModes, AMissHoldsUpOtherPagesOnlyInStrictMode) {
  for (const Ordering mode : {Ordering::Strict, Ordering::Page, Ordering::Abort, Ordering::Pref}) {
    System system({});
    system.perform(TouchS, kPageB);
    system.issue({kPageA, EvictI, 128, 0, 0, mode});
    system.issue({kPageA + 128, EvictI, 128, 0, 1, mode});
    system.issue({kPageB, TouchS, 128, 0, 2, mode});
    system.psl.run(100);
    EXPECT_EQ(system.afu.responses.size(), mode == Ordering::Strict ? 0U : 1U);
  }
}

struct Pattern {
  Ordering mode;
  std::vector<Response> responses;
  std::size_t events;
};

TEST(OrderingModes, ABadPageThenThatPageAgainThenAnother) {
  for (const auto& [mode, responses, events] :
       std::vector<Pattern>{{Ordering::Strict, {Aerror, Flushed, Flushed}, 1},
                            {Ordering::Page, {Aerror, Flushed, Done}, 1},
                            {Ordering::Abort, {Fault, Fault, Done}, 2},
                            {Ordering::Pref, {Fault, Fault, Done}, 0},
                            {Ordering::Spec, {Fault, Fault, Done}, 0}}) {
    SCOPED_TRACE(static_cast<int>(mode));
    System system({});
    system.memory.hole = kPageA;
    system.perform(TouchS, kPageB);
    EXPECT_EQ(answers_to(system, {read_of(kPageA, mode), read_of(kPageA + 128, mode),
                                  read_of(kPageB, mode)}),
              responses);
    EXPECT_EQ(system.reports.faults.size(), events);

    system.memory.hole = 0;
    const bool flushes = responses[1] == Flushed;
    const Ordering retry = flushes ? mode : Ordering::Strict;
    EXPECT_THAT(answers_to(system, {read_of(kPageA, retry),
                                    {kPageA, Restart, 0, 0, 0, mode},
                                    read_of(kPageA, retry)}),
                ElementsAre(flushes ? Flushed : Done, Done, Done));
  }
}

TEST(OrderingModes, AFaultThatTheSystemPutsOffIsPagedAndFlushesLikewise) {
  for (const auto& [mode, responses, events] :
       std::vector<Pattern>{{Ordering::Strict, {Paged, Flushed, Flushed}, 0},
                            {Ordering::Page, {Paged, Flushed, Done}, 0},
                            {Ordering::Abort, {Fault, Done, Done}, 0}}) {
    // Under this seed, the first translation is the only one of the three that is put off.
    System system({.paged_percent = 10, .seed = 12});
    EXPECT_EQ(answers_to(system, {read_of(kPageA, mode), read_of(kPageA + 128, mode),
                                  read_of(kPageB, mode)}),
              responses);
    EXPECT_EQ(system.reports.faults.size(), events);
  }
}

TEST_F(Translation, AFailureFlushesALaterHitThatWouldOvertakeIt) {
  perform(WriteMi, kPageB);
  const auto before = memory.bytes;
  afu.lines[1].fill(std::byte{0xAA});
  EXPECT_THAT(answers_to(*this, {{FlatMemory::kReadOnly, WriteNa, 8}, {kPageB, WriteMi, 8}}),
              ElementsAre(Aerror, Flushed));
  EXPECT_EQ(memory.bytes, before);
}

TEST_F(Translation, APageThatGoesAwayUnderACachedTranslationIsStillAnAddressError) {
  for (const Opcode opcode : {ReadClNa, ReadClS, WriteNa, WriteMi}) {
    memory.hole = 0;
    perform(WriteMi, kPageA);
    perform(TouchS, kPageB);
    memory.hole = kPageA;
    EXPECT_THAT(answers_to(*this, {{kPageA, opcode, 128}, {kPageB, WriteNa, 8}}),
                ElementsAre(Aerror, Flushed));
    perform(Restart, 0);
  }
  EXPECT_EQ(reports.faults.size(), 4U);
}

TEST_F(Translation, ALateFailureFlushesWhatAnEarlyOneWouldAndNoMore) {
  const auto lose_page_a = [&] {
    memory.hole = 0;
    perform(Restart, 0);
    perform(ReadClNa, kPageA);
    memory.hole = kPageA;
  };
  const Command good = read_of(kPageB, Ordering::Strict);
  lose_page_a();
  EXPECT_THAT(
      answers_to(*this, {read_of(kPageA, Ordering::Abort), good, read_of(0, Ordering::Strict)}),
      ElementsAre(Fault, Done, Aerror));
  lose_page_a();
  EXPECT_THAT(answers_to(*this, {read_of(kPageA, Ordering::Strict), good, {0, Restart}, good}),
              ElementsAre(Aerror, Flushed, Done, Done));
  EXPECT_EQ(perform(ReadClNa, kPageB), Done);
}

TEST_F(Translation, AnInterruptsNumberIsNoAddressInPage0) {
  EXPECT_THAT(answers_to(*this, {read_of(0, Ordering::Page), {1, Intreq, 0, 0, 0, Ordering::Page}}),
              ElementsAre(Aerror, Done));
}

TEST(OrderingModes, SpecLooksInTheEratAloneAndStartsNoTranslation) {
  System system({.page_kib = 4, .erat_entries = 4});
  for (Address page = 0; page < 5; ++page) system.perform(TouchS, kBase + page * 4096);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(system.perform(ReadClNa, kBase, 128, Ordering::Spec), Fault);
  }
  EXPECT_EQ(system.statistics.tlb_misses, 5U);
}

TEST(OrderingModes, OnlyStrictAndPageWaitForTheOperatingSystem) {
  System system({.resident = Residency::Touched});
  const Cycle issued = system.psl.now();
  EXPECT_EQ(system.perform(ReadClNa, kPageA, 128, Ordering::Abort), Fault);
  EXPECT_LT(system.afu.last_response - issued, 2 * kWalk);
  for (const Ordering mode : {Ordering::Abort, Ordering::Pref, Ordering::Spec}) {
    EXPECT_EQ(system.perform(ReadClNa, kPageA, 128, mode), Fault) << "the page is on its way";
  }
  EXPECT_EQ(system.perform(ReadClNa, kPageA, 128, Ordering::Page), Done);
  EXPECT_EQ(system.afu.last_response - issued, kWalk + kPageFault + kLatency);
  EXPECT_EQ(system.perform(ReadClNa, kPageA, 128, Ordering::Abort), Done);
  EXPECT_EQ(system.statistics.page_faults, 1U);
  EXPECT_TRUE(system.reports.faults.empty());
}

TEST_F(Translation, APageFailureFlushesItsWholePageInStrictAndPageModeUntilAnyRestart) {
  memory.hole = kPageA + 0x8000;
  ASSERT_EQ(perform(ReadClNa, memory.hole, 128, Ordering::Page), Aerror);
  for (const Address address : {kPageA, kPageA + 0xFF80}) {
    EXPECT_EQ(perform(ReadClNa, address, 128, Ordering::Page), Flushed);
    EXPECT_EQ(perform(ReadClNa, address, 128, Ordering::Strict), Flushed);
    EXPECT_EQ(perform(ReadClNa, address, 128, Ordering::Abort), Done);
  }
  EXPECT_EQ(perform(ReadClNa, kPageA + 0x10000), Done);
  perform(Restart, 0, 0, Ordering::Page);
  EXPECT_EQ(perform(ReadClNa, kPageA), Done);
}

TEST(OrderingModes, ChaosTriesEachReadingOfTheManual) {
  std::array<std::array<bool, 2>, 3> seen{};
  for (unsigned seed = 0; seed < 40; ++seed) {
    System system({.chaos = only(ChaosKind::Faults), .seed = seed});
    while (system.perform(ReadClNa, kPageA, 128, Ordering::Page) != Paged) continue;
    const auto flushes = [&](Address address, Ordering mode) {
      return system.perform(ReadClNa, address, 128, mode) == Flushed;
    };
    seen[0][flushes(kPageB, Ordering::Page)] = true;
    seen[1][flushes(kPageA, Ordering::Abort)] = true;
    system.perform(Restart, Address{1} << 32);
    seen[2][flushes(kPageA, Ordering::Page)] = true;
    system.perform(Restart, kPageA);
    EXPECT_FALSE(flushes(kPageA, Ordering::Page));
  }
  EXPECT_THAT(seen, testing::Each(ElementsAre(true, true)));
}

TEST(OrderingModes, OnlyTheWaitBehindAnotherPageCountsAgainstStrict) {
  for (const auto& [mode, second, stalls] : {std::tuple(Ordering::Strict, kPageB, kWalk - 1),
                                             {Ordering::Strict, kPageA + 128, 0},
                                             {Ordering::Page, kPageB, 0}}) {
    System system({});
    answers_to(system, {read_of(kPageA, mode), read_of(second, mode)});
    EXPECT_EQ(system.statistics.ordering_stalls, stalls);
    EXPECT_EQ(system.statistics.strict_commands, mode == Ordering::Strict ? 2U : 0U);
  }
}

}  // namespace
}  // namespace caper::psl::test

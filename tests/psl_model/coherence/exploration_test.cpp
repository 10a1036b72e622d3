#include <gmock/gmock.h>

#include "tests/psl_model/coherence/explorer.hpp"

namespace caper::psl::coherence::test {
namespace {

using testing::HasSubstr;

template <typename Visit>
void for_each_row(Visit visit) {
  for (std::size_t state = 0; state < kStateCount; ++state) {
    for (std::size_t event = 0; event < kEventCount; ++event) {
      if (kTable.cells[state][event].action == Action::Impossible) continue;
      SCOPED_TRACE(testing::Message() << "state " << state << ", event " << event);
      visit(static_cast<State>(state), static_cast<Event>(event));
    }
  }
}

std::string failure_with(State state, Event event, Step step) {
  Table broken = kTable;
  broken.at(state, event) = step;
  return Explorer(broken, 1).explore().failure;
}

TEST(Exploration, TwoCardsAHostAndTwoLinesAreSoundInEveryState) {
  Explorer explorer(kTable, 2);
  const Explorer::Verdict verdict = explorer.explore();
  EXPECT_EQ(verdict.failure, "");
  for_each_row([&](State state, Event event) { EXPECT_TRUE(explorer.used.at(state, event)); });
  std::printf("%zu states\n", verdict.states);
}

TEST(Exploration, NamesWhatABrokenRowBreaks) {
  using enum State;
  using enum Event;
  using enum Action;
  EXPECT_EQ(failure_with(ListedShared, BusWrite, {ListedShared, Nothing}), "a copy is old");
  EXPECT_EQ(failure_with(ListedOwned, BusWrite, {ListedOwned, PassRead}), "a copy is old");
  EXPECT_EQ(failure_with(ListedShared, GetOwned, {ListedOwned, Nothing}), "a writer is not alone");
  EXPECT_EQ(failure_with(Modified, Replace, {Invalid, Forget}), "the latest value is lost");
  EXPECT_EQ(failure_with(Upgrading, SnoopWrite, {Upgrading, Forget}), "a copy is old");
  EXPECT_EQ(failure_with(Evicting, SnoopRead, {Leaving, Forget}), "an old value is used");
  EXPECT_EQ(failure_with(Locked, SnoopRead, {Invalid, Yield}), "a lock lets another card in");
  EXPECT_THAT(failure_with(Shared, SnoopWrite, {Shared, Defer}), HasSubstr("deadlock"));
}

TEST(Exploration, CatchesAnyRowThatIsMadeToDoNothingUnlessItIsAHint) {
  for_each_row([](State state, Event event) {
    const Step step = kTable.at(state, event);
    const bool idle = step.next == state && step.action == Action::Nothing;
    const bool hint = is_hint(event) || event == Event::Overwrite;
    // The line is gone already, and its own request will take it out of the directory.
    const bool tidying = state == State::Bypassing && event == Event::SnoopWrite;
    EXPECT_EQ(failure_with(state, event, {state, Action::Nothing}).empty(),
              idle || hint || tidying);
  });
}

TEST(Exploration, FindsTheDeadlockOfTwoCardsThatKeepTheirLocks) {
  EXPECT_THAT(Explorer(kTable, 2, false).explore().failure, HasSubstr("deadlock"));
}

}  // namespace
}  // namespace caper::psl::coherence::test

#include "host/runtime/idle_governor.hpp"

#include <gtest/gtest.h>

#include "host/runtime/host_activity.hpp"

namespace caper::runtime {
namespace {

using namespace std::chrono_literals;

class Governor : public testing::Test {
 protected:
  /// What the governor makes of an AFU that does `step` in each of many bursts.
  template <typename Step>
  instrument::Activity after_bursts(Step step, int bursts = 200) {
    instrument::Activity activity = instrument::Activity::Detached;
    for (int burst = 0; burst < bursts; ++burst) {
      sample.now += IdleGovernor::kSliceCycles;
      step();
      activity = governor.assess(sample);
    }
    return activity;
  }

  IdleGovernor governor;
  std::uint64_t state = 0;
  IdleGovernor::Sample sample{.state = std::as_bytes(std::span(&state, 1))};
};

TEST_F(Governor, AStateThatRestsOrGoesRoundIsIdleUntilSomethingHappens) {
  EXPECT_EQ(after_bursts([] {}, 2), instrument::Activity::Idle);
  EXPECT_EQ(after_bursts([&] { ++sample.progress; }, 1), instrument::Activity::Working);
  EXPECT_EQ(after_bursts([&] { state = (state + 1) % 37; }), instrument::Activity::Idle);
}

TEST_F(Governor, ComputingInSilenceIsNotIdle) {
  EXPECT_EQ(after_bursts([&] { state = state * 6364136223846793005U + 1; }),
            instrument::Activity::Silent);
  ++sample.progress;
  EXPECT_EQ(after_bursts([&] { state -= IdleGovernor::kSliceCycles; }),
            instrument::Activity::Silent);
}

TEST_F(Governor, AFreeRunningCounterIsToldFromComputing) {
  EXPECT_EQ(after_bursts([&] { state += IdleGovernor::kSliceCycles; }, 5000),
            instrument::Activity::Counting);
  EXPECT_FALSE(governor.repeats());
  ++sample.progress;
  EXPECT_EQ(after_bursts([&] { state += IdleGovernor::kSliceCycles; }, 2),
            instrument::Activity::Silent);
}

TEST_F(Governor, ADelayIsWorkHoweverManyCyclesAreSkipped) {
  constexpr psl::Cycle kSkipped = 1'000'003;
  const auto skip = [&](std::int64_t step) {
    sample.now += kSkipped;
    state += static_cast<std::uint64_t>(step) * (kSkipped + IdleGovernor::kSliceCycles);
  };
  EXPECT_EQ(after_bursts([&] { skip(-1); }), instrument::Activity::Silent);
  ++sample.progress;
  EXPECT_EQ(after_bursts([&] { skip(1); }), instrument::Activity::Counting);
}

TEST_F(Governor, OnlyAPollThatComesBackToItsStateIsSureToBeWaiting) {
  sample.in_flight = true;
  // It stands still for several bursts while each line comes.
  unsigned bursts = 0;
  const auto walk = [&] { state = sample.rereads += ++bursts % 8 == 0 ? 1U : 0U; };
  EXPECT_EQ(after_bursts(walk, 20'000), instrument::Activity::Polling);
  EXPECT_FALSE(governor.repeats());
  ++sample.progress;
  EXPECT_EQ(after_bursts([&] { state = ++sample.rereads % 37; }, 5000),
            instrument::Activity::Polling);
  EXPECT_TRUE(governor.repeats());
}

TEST(HostActivity, OnlyRegularWakeUpsKeepAProgramActiveBetweenThem) {
  HostActivity host;
  HostActivity::Clock::time_point now;
  for (const auto sleep : {5000ms, 1000ms, 100ms, 100ms}) {
    host.note_run(now += sleep);
    EXPECT_LT(host.active_until(), now + 100ms);
  }
  host.note_run(now += 100ms);
  EXPECT_GT(host.active_until(), now + 100ms);
  EXPECT_LT(host.active_until(), now + 200ms);
}

TEST_F(Governor, WaitingForAResponseIsNotIdle) {
  sample.in_flight = true;
  EXPECT_EQ(after_bursts([] {}), instrument::Activity::Working);
}

TEST_F(Governor, RereadingIsPollingUnlessItIsSeldom) {
  EXPECT_EQ(after_bursts([&] { sample.rereads = ++state; }), instrument::Activity::Polling);
  ++sample.progress;
  for (int burst = 0; burst < 2000; ++burst) {
    ASSERT_NE(after_bursts([&] { sample.rereads += ++state % 100 == 0 ? 1U : 0U; }, 1),
              instrument::Activity::Polling);
  }
}

TEST_F(Governor, SleepsGrowToFiftyTimesABurstOrTenMilliseconds) {
  for (const auto& [burst, longest] : {std::pair(20us, 10'000us), std::pair(1000us, 50'000us)}) {
    governor = {};
    IdleGovernor::Clock::time_point now;
    auto sleep = governor.sleep_after_slice(now, instrument::Activity::Polling);
    EXPECT_EQ(sleep, 50us);
    for (int i = 0; i < 100; ++i) {
      governor.woke(now += sleep);
      sleep = governor.sleep_after_slice(now += burst, instrument::Activity::Polling);
    }
    EXPECT_EQ(sleep, longest);
    EXPECT_EQ(governor.sleep_after_slice(now, instrument::Activity::Idle), 5 * longest);
  }
}

}  // namespace
}  // namespace caper::runtime

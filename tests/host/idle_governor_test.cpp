#include "runtime/idle_governor.hpp"

#include <gtest/gtest.h>

namespace caper::runtime {
namespace {

using namespace std::chrono_literals;

class Governor : public testing::Test {
 protected:
  /// What the governor makes of an AFU that does `step` in each of many bursts.
  template <typename Step>
  Activity after_bursts(Step step, int bursts = 200) {
    Activity activity = Activity::Detached;
    for (int burst = 0; burst < bursts; ++burst) {
      sample.now += IdleGovernor::kBurst;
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
  EXPECT_EQ(after_bursts([] {}, 2), Activity::Idle);
  EXPECT_EQ(after_bursts([&] { ++sample.progress; }, 1), Activity::Working);
  EXPECT_EQ(after_bursts([&] { state = (state + 1) % 37; }), Activity::Idle);
}

TEST_F(Governor, ComputingInSilenceIsNotIdle) {
  EXPECT_EQ(after_bursts([&] { ++state; }), Activity::Silent);
}

TEST_F(Governor, WaitingForAResponseIsNotIdle) {
  sample.in_flight = true;
  EXPECT_EQ(after_bursts([] {}), Activity::Working);
}

TEST_F(Governor, RereadingIsPollingUnlessItIsSeldom) {
  EXPECT_EQ(after_bursts([&] { sample.rereads = ++state; }), Activity::Polling);
  ++sample.progress;
  for (int burst = 0; burst < 2000; ++burst) {
    ASSERT_NE(after_bursts([&] { sample.rereads += ++state % 100 == 0 ? 1U : 0U; }, 1),
              Activity::Polling);
  }
}

TEST_F(Governor, SleepsGrowToFiftyTimesABurstOrTenMilliseconds) {
  for (const auto& [burst, longest] : {std::pair(20us, 10'000us), std::pair(1000us, 50'000us)}) {
    governor = {};
    IdleGovernor::Clock::time_point now;
    auto sleep = governor.sleep_after_burst(now, Activity::Polling);
    EXPECT_EQ(sleep, 50us);
    for (int i = 0; i < 100; ++i) {
      governor.woke(now += sleep);
      sleep = governor.sleep_after_burst(now += burst, Activity::Polling);
    }
    EXPECT_EQ(sleep, longest);
    EXPECT_EQ(governor.sleep_after_burst(now, Activity::Idle), 5 * longest);
  }
}

}  // namespace
}  // namespace caper::runtime

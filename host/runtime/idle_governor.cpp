#include "runtime/idle_governor.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace caper::runtime {
namespace {

using namespace std::chrono_literals;

// An AFU polls if it has done nothing but re-read for a spell, and is still at it.
constexpr psl::Cycle kPollingAfter = 16384;
constexpr std::uint64_t kPollingRereads = 8;

// Keeps comparing a large state to a small share of the time spent simulating it.
constexpr std::size_t kStateBytesPerCycle = 32;

constexpr auto kShortestSleep = 50us;
constexpr auto kUsualLongestSleep = 10ms;
constexpr int kSleepPerBurstTime = 50;
// An idle AFU has nothing to notice but a host call, which wakes its card anyway.
constexpr int kIdleSleepFactor = 5;

}  // namespace

Activity IdleGovernor::assess(const Sample& sample) {
  const bool reread = sample.rereads != std::exchange(rereads_, sample.rereads);
  if (sample.progress != std::exchange(progress_, sample.progress)) {
    begin_spell(sample.now);
    forget_state(sample.now);
    resting_ = false;
    return Activity::Working;
  }
  if (sample.now - last_reread_ > kLongestPollGap) begin_spell(sample.now);
  if (reread) last_reread_ = sample.now;
  if (reread || sample.in_flight) forget_state(sample.now);

  if (sample.now - spell_start_ >= kPollingAfter &&
      rereads_ - rereads_before_spell_ >= kPollingRereads) {
    return Activity::Polling;
  }
  if (state_repeats(sample)) return Activity::Idle;
  resting_ = false;
  return sample.in_flight ? Activity::Working : Activity::Silent;
}

void IdleGovernor::begin_spell(psl::Cycle now) {
  spell_start_ = now;
  rereads_before_spell_ = rereads_;
}

void IdleGovernor::forget_state(psl::Cycle now) {
  last_look_ = now;
  looks_ = 0;
  repeats_ = false;
}

// With nothing coming in, a state seen twice recurs for ever. Keeping the snapshot for doubling
// spells (Brent's method) finds a cycle of any length, such as a rotating arbiter's.
bool IdleGovernor::state_repeats(const Sample& sample) {
  const std::span<const std::byte> state = sample.state;
  if (repeats_ || state.empty() || sample.now - last_look_ <= state.size() / kStateBytesPerCycle) {
    return repeats_;
  }
  last_look_ = sample.now;
  repeats_ = looks_ != 0 && std::memcmp(snapshot_.data(), state.data(), state.size()) == 0;
  if (std::has_single_bit(++looks_)) snapshot_.assign(state.begin(), state.end());
  return repeats_;
}

IdleGovernor::Clock::duration IdleGovernor::sleep_after_burst(Clock::time_point now,
                                                              Activity activity) {
  if (!std::exchange(resting_, true)) resting_since_ = awake_since_ = now;
  const auto longest =
      std::max<Clock::duration>(kUsualLongestSleep, (now - awake_since_) * kSleepPerBurstTime) *
      (activity == Activity::Idle ? kIdleSleepFactor : 1);
  // A share of the wait so far, so that a short wait isn't made much longer.
  return std::clamp<Clock::duration>((now - resting_since_) / 4, kShortestSleep, longest);
}

}  // namespace caper::runtime

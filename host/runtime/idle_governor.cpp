#include "host/runtime/idle_governor.hpp"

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
// More than can be in flight, so some of them have reached the AFU.
constexpr std::uint64_t kRereadsThatShow = 512;

// Keeps comparing a large state to a small share of the time spent simulating it.
constexpr std::size_t kStateBytesPerCycle = 32;

constexpr auto kShortestSleep = 50us;
constexpr auto kUsualLongestSleep = 10ms;
constexpr int kSleepPerBurstTime = 50;
// An idle AFU has nothing to notice but a host call, which wakes its card anyway.
constexpr int kIdleSleepFactor = 5;

/// Whether the two differ as they would if nothing ran but a few counters, for so many cycles.
bool differ_by_counting(std::span<const std::byte> before, std::span<const std::byte> after,
                        psl::Cycle cycles) {
  using Part = std::uint16_t;
  constexpr unsigned kMostCounting = 32;
  // A prescaler or a narrow counter goes round between two looks.
  constexpr Part kNarrow = 1 << 12;
  unsigned changed = 0;
  unsigned irregular = 0;
  for (std::size_t at = 0; at + sizeof(Part) <= before.size(); at += sizeof(Part)) {
    Part from = 0;
    Part to = 0;
    std::memcpy(&from, &before[at], sizeof from);
    std::memcpy(&to, &after[at], sizeof to);
    if (from == to) continue;
    const bool counts_up = static_cast<Part>(to - from) <= cycles;
    // That is a delay, which is work. After skipped cycles, a part may have gone round many times.
    const bool counts_down = static_cast<Part>(from - to) == static_cast<Part>(cycles) &&
                             static_cast<Part>(to - from) != static_cast<Part>(cycles);
    irregular += !counts_up && std::max(from, to) >= kNarrow;
    if (counts_down || irregular > 1 || ++changed > kMostCounting) return false;
  }
  return true;
}

}  // namespace

instrument::Activity IdleGovernor::assess(const Sample& sample) {
  const bool reread = sample.rereads != std::exchange(rereads_, sample.rereads);
  if (sample.progress != std::exchange(progress_, sample.progress)) {
    begin_period(sample.now);
    forget_state(sample.now);
    resting_ = false;
    return instrument::Activity::Working;
  }
  if (sample.now - last_reread_ > kLongestPollGap) begin_period(sample.now);
  if (reread) last_reread_ = sample.now;
  const bool polling = sample.now - period_start_ >= kPollingAfter &&
                       rereads_ - rereads_before_period_ >= kPollingRereads;
  if (polling != std::exchange(polling_, polling) || (!polling && (reread || sample.in_flight))) {
    forget_state(sample.now);
  }
  look_at_state(sample);

  if (polling) return instrument::Activity::Polling;
  if (repeats_) return instrument::Activity::Idle;
  if (only_counts_) return instrument::Activity::Counting;
  resting_ = false;
  return sample.in_flight ? instrument::Activity::Working : instrument::Activity::Silent;
}

void IdleGovernor::begin_period(psl::Cycle now) {
  period_start_ = now;
  rereads_before_period_ = rereads_;
}

void IdleGovernor::forget_state(psl::Cycle now) {
  last_look_ = now;
  looks_ = 0;
  repeats_ = only_counts_ = false;
}

// With nothing coming in, a state seen twice recurs for ever. Keeping the snapshot for doubling
// spells (Brent's method) finds a cycle of any length, such as a rotating arbiter's.
void IdleGovernor::look_at_state(const Sample& sample) {
  constexpr std::uint64_t kLooksBeforeCounting = 16;
  const std::span<const std::byte> state = sample.state;
  const psl::Cycle cycles = sample.now - last_look_;
  if (repeats_ || state.empty() || cycles <= state.size() / kStateBytesPerCycle) return;
  last_look_ = sample.now;
  // An AFU at work stands still too, while it waits for one line.
  const bool may_repeat = !polling_ || rereads_ - rereads_at_snapshot_ >= kRereadsThatShow;
  repeats_ =
      looks_ != 0 && may_repeat && std::memcmp(snapshot_.data(), state.data(), state.size()) == 0;
  if (!polling_ && looks_ >= kLooksBeforeCounting && std::has_single_bit(looks_)) {
    only_counts_ = differ_by_counting(snapshot_, state, cycles);
  }
  if (!std::has_single_bit(++looks_)) return;
  snapshot_.assign(state.begin(), state.end());
  rereads_at_snapshot_ = rereads_;
}

IdleGovernor::Clock::duration IdleGovernor::sleep_after_slice(Clock::time_point now,
                                                              instrument::Activity activity) {
  if (!std::exchange(resting_, true)) resting_since_ = awake_since_ = now;
  const auto longest =
      std::max<Clock::duration>(kUsualLongestSleep, (now - awake_since_) * kSleepPerBurstTime) *
      (activity == instrument::Activity::Idle ? kIdleSleepFactor : 1);
  // A share of the wait so far, so that a short wait isn't made much longer.
  return std::clamp<Clock::duration>((now - resting_since_) / 4, kShortestSleep, longest);
}

}  // namespace caper::runtime

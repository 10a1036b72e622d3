#include "afu/rtl/skipping/steady_state.hpp"

#include <algorithm>
#include <cstring>

namespace caper::rtl {
namespace {

constexpr std::size_t kMostOverwrittenBytes = 1 << 16;
constexpr std::size_t kMostCounters = 256;
// Enough for a Gray code and its synchroniser. What depends on itself, like an LFSR, gets deeper in
// every period.
constexpr unsigned kMostDepth = 4;
constexpr unsigned kMostSymbolicPeriods = kMostDepth + 3;
// A number that wraps this soon is not worth following.
constexpr std::uint64_t kShortHorizon = 2;

const std::byte* as_bytes(const void* pointer) { return static_cast<const std::byte*>(pointer); }

std::uint64_t number_at(const std::byte* bytes, std::size_t size) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes, size);
  return value;
}

/// The first offset from `at` on where they differ, or `size`.
std::size_t next_difference(const std::byte* one, const std::byte* other, std::size_t at,
                            std::size_t size) {
  constexpr std::size_t kBlock = 64;
  if (std::memcmp(one + at, other + at, size - at) == 0) return size;
  for (const std::size_t step : {kBlock, sizeof(std::uint64_t)}) {
    while (at + step <= size && std::memcmp(one + at, other + at, step) == 0) at += step;
  }
  while (one[at] == other[at]) ++at;
  return at;
}

}  // namespace

void SteadyState::note_write(const void* begin, std::size_t size) {
  had_effect = had_effect || overwritten_.size() + size > kMostOverwrittenBytes;
  if (had_effect) return;
  writes_.push_back({as_bytes(begin), size});
  overwritten_.insert(overwritten_.end(), as_bytes(begin), as_bytes(begin) + size);
}

void SteadyState::add_memory(const void* begin, std::size_t size) {
  memories_.push_back({as_bytes(begin), size});
}

void SteadyState::set_state(const void* begin, std::size_t size) {
  state_ = {as_bytes(begin), size};
  std::ranges::sort(variables_, {}, [](const Variable& each) { return each.extent.begin; });
  std::ranges::sort(memories_, {}, &Extent::begin);
  memories_.push_back({state_.end(), 0});
  const std::byte* at = state_.begin;
  std::size_t bytes = 0;
  for (const Extent& memory : memories_) {
    if (memory.begin != at) {
      parts_.push_back({at, static_cast<std::size_t>(memory.begin - at)});
      bytes += parts_.back().size;
    }
    at = memory.end();
  }
  snapshot_.resize(bytes);
}

void SteadyState::begin_period() {
  std::byte* into = snapshot_.data();
  for (const Extent& part : parts_) into = std::copy_n(part.begin, part.size, into);
  writes_.clear();
  overwritten_.clear();
  had_effect = false;
  is_watching = true;
}

void SteadyState::stop() { is_watching = is_symbolic = false; }

SteadyState::Verdict SteadyState::end_period() {
  Verdict verdict = Verdict::Changes;
  if (!had_effect && memories_are_unchanged())
    verdict = is_symbolic ? check_counters() : guess_counters();
  if (verdict == Verdict::Changes && is_symbolic) derived_.clear();
  if (verdict != Verdict::Undecided) stop();
  return verdict;
}

bool SteadyState::memories_are_unchanged() const {
  const std::byte* before = overwritten_.data();
  return std::ranges::all_of(writes_, [&](const Extent& write) {
    before += write.size;
    return std::memcmp(before - write.size, write.begin, write.size) == 0;
  });
}

template <typename Use>
bool SteadyState::for_each_change(Use use) const {
  const std::byte* before = snapshot_.data();
  for (const Extent& part : parts_) {
    for (std::size_t at = 0;
         (at = next_difference(before, part.begin, at, part.size)) < part.size;) {
      const auto variable = std::ranges::upper_bound(
          variables_, part.begin + at, {}, [](const Variable& each) { return each.extent.end(); });
      if (variable == variables_.end() || variable->extent.begin > part.begin + at) return false;
      at -= static_cast<std::size_t>(part.begin + at - variable->extent.begin) % variable->word;
      if (!use(Extent{part.begin + at, variable->word, variable->extent.name},
               number_at(before + at, variable->word))) {
        return false;
      }
      at += variable->word;
    }
    before += part.size;
  }
  return true;
}

bool SteadyState::is_derived(const Extent& extent) const {
  return std::ranges::any_of(derived_,
                             [&](const Derived& each) { return each.extent.contains(extent); });
}

SteadyState::Verdict SteadyState::guess_counters() {
  counters_.clear();
  bool has_changed = false;
  const bool only_counters = for_each_change([&](const Extent& word, std::uint64_t before) {
    has_changed = true;
    const auto step = static_cast<std::int64_t>(number_at(word.begin, word.size) - before);
    if (!is_derived(word))
      counters_.push_back(
          {word, 0, resized({0, step}, 8 * static_cast<unsigned>(word.size)).slope});
    return counters_.size() <= kMostCounters;
  });
  symbolic_periods_ = 0;
  if (!only_counters) return Verdict::Changes;
  periods_ = kForever;
  return has_changed ? begin_symbolic_period() : Verdict::Steady;
}

SteadyState::Verdict SteadyState::begin_symbolic_period() {
  if (++symbolic_periods_ > kMostSymbolicPeriods) return Verdict::Changes;
  begin_period();
  is_symbolic = true;
  tracker.clear();
  for (Counter& counter : counters_) {
    const Extent& word = counter.extent;
    counter.start = number_at(word.begin, word.size);
    tracker.write(word,
                  resized({counter.start, counter.slope}, 8 * static_cast<unsigned>(word.size)));
  }
  for (const Derived& each : derived_)
    tracker.write(each.extent, {.horizon = 1, .depth = each.depth + 1});
  return Verdict::Undecided;
}

// Whatever has not kept to its guessed slope is taken for derived, and the proof begins again.
SteadyState::Verdict SteadyState::check_counters() {
  std::uint64_t horizon = tracker.horizon();
  const auto is_counter = [&](const Extent& extent) {
    return std::ranges::any_of(counters_,
                               [&](const Counter& each) { return each.extent.contains(extent); });
  };
  const auto is_expected = [&](const Extent& word, std::uint64_t) {
    return is_counter(word) || is_derived(word);
  };
  if (horizon <= kShortHorizon) return Verdict::Changes;

  bool holds = true;
  for (Derived& each : derived_) {
    const unsigned depth = tracker.read(each.extent, false).depth;
    if (depth > kMostDepth) return Verdict::Changes;
    holds = holds && depth <= each.depth;
    each.depth = std::max(each.depth, depth);
  }
  const auto keeps_to = [&](const Extent& extent, const Trend& trend, bool has_its_slope) {
    if (has_its_slope && trend.horizon > kShortHorizon) {
      horizon = std::min(horizon, trend.horizon);
      return true;
    }
    std::erase_if(derived_, [&](const Derived& each) { return extent.contains(each.extent); });
    derived_.push_back({extent, 1});
    return holds = false;
  };
  for (const auto& [extent, trend] : tracker.entries()) {
    if (state_.contains(extent) && !is_expected(extent, 0))
      keeps_to(extent, trend, trend.slope == 0);
  }
  std::erase_if(counters_, [&](const Counter& counter) {
    const Trend trend = tracker.read(counter.extent, true);
    return is_derived(counter.extent) ||
           !keeps_to(counter.extent, trend,
                     trend.slope == counter.slope &&
                         trend.value == counter.start + static_cast<std::uint64_t>(counter.slope));
  });
  if (!for_each_change(is_expected)) return Verdict::Changes;
  if (!holds) return begin_symbolic_period();
  periods_ = horizon - 1;
  return Verdict::Steady;
}

unsigned SteadyState::depth() const {
  unsigned most = 0;
  for (const Derived& each : derived_) most = std::max(most, each.depth);
  return symbolic_periods_ == 0 ? 0 : most;
}

void SteadyState::advance(std::uint64_t periods) {
  for (const Counter& counter : counters_) {
    const std::uint64_t value = number_at(counter.extent.begin, counter.extent.size) +
                                periods * static_cast<std::uint64_t>(counter.slope);
    std::memcpy(const_cast<std::byte*>(counter.extent.begin), &value, counter.extent.size);
  }
}

}  // namespace caper::rtl

#include "afu/rtl/skipping/trend_tracker.hpp"

#include <algorithm>
#include <cstring>

namespace caper::rtl {
namespace {

// Each access searches them all.
constexpr std::size_t kMostEntries = 1024;

unsigned bits_of(std::size_t bytes) { return static_cast<unsigned>(8 * bytes); }

/// Makes `trend` last only while `other` is constant.
void depend(Trend& trend, const Trend& other) {
  trend.horizon = std::min(trend.horizon, other.constant_for());
  trend.depth = std::max(trend.depth, other.depth);
}

}  // namespace

void TrendTracker::push_word(std::uint64_t value, std::size_t bytes) {
  stack_.push_back({resized({.value = value}, bits_of(std::max(bytes, sizeof(unsigned))))});
}

Trend TrendTracker::pop() {
  const Trend top = stack_.back().trend;
  stack_.pop_back();
  return top;
}

void TrendTracker::load(const Extent& extent, bool is_number) {
  stack_.push_back({read(extent, is_number), is_number ? Extent{} : extent});
}

void TrendTracker::store(const Extent& extent, bool is_number) {
  const Extent source = stack_.back().source;
  const Trend trend = pop();
  if (is_number) return write(extent, resized(trend, bits_of(extent.size)));
  if (source.size != extent.size) return write(extent, trend);
  std::vector<Entry> copies;
  for (const auto& [part, its_trend] : entries_) {
    if (part.name != source.name || part.end() <= source.begin || source.end() <= part.begin)
      continue;
    if (!source.contains(part)) return write(extent, trend);
    copies.push_back(
        {{extent.begin + (part.begin - source.begin), part.size, extent.name}, its_trend});
  }
  write(extent, {});
  varies[extent.name] |= !copies.empty();
  entries_.insert(entries_.end(), copies.begin(), copies.end());
}

void TrendTracker::merge(unsigned arguments) {
  Trend result = pop();
  while (arguments-- != 0) depend(result, pop());
  stack_.push_back({result});
}

void TrendTracker::apply(Operation operation) {
  const Trend right = pop();
  stack_.back() = {combine(operation, stack_.back().trend, right)};
}

void TrendTracker::resize(unsigned bits) { stack_.back() = {resized(stack_.back().trend, bits)}; }

void TrendTracker::invert() {
  Trend& top = stack_.back().trend;
  top = combine(Operation::Subtract, resized({.value = kForever}, std::max(top.bits, 32U)), top);
}

void TrendTracker::bias(unsigned bits) {
  push(std::uint64_t{1} << (bits - 1));
  apply(Operation::Add);
  resize(bits);
}

void TrendTracker::extend_sign(unsigned from, unsigned to) {
  bias(from);
  push(std::uint64_t{1} << (from - 1));
  apply(Operation::Subtract);
  resize(to);
}

void TrendTracker::require_constant() { horizon_ = std::min(horizon_, pop().constant_for()); }

bool TrendTracker::test() {
  const Trend truth = combine(Operation::NotEqual, pop(), {});
  horizon_ = std::min(horizon_, truth.horizon);
  return truth.value != 0;
}

void TrendTracker::give_up() {
  horizon_ = 0;
  push(0U);
}

void TrendTracker::clear() {
  varies = {};
  stack_.clear();
  entries_.clear();
  horizon_ = kForever;
}

// The name tells a local variable from an earlier one at the same place on the stack.
Trend TrendTracker::read(const Extent& extent, bool is_number) const {
  Trend result;
  if (is_number) {
    std::memcpy(&result.value, extent.begin, extent.size);
    result.bits = bits_of(extent.size);
  }
  if (!varies[extent.name]) return result;
  for (const auto& [part, trend] : entries_) {
    if (part.name != extent.name || part.end() <= extent.begin || extent.end() <= part.begin)
      continue;
    Trend rest = trend;
    if (is_number && part.begin == extent.begin && part.size == extent.size)
      std::swap(result.slope, rest.slope);
    depend(result, rest);
  }
  return result;
}

void TrendTracker::write(const Extent& extent, const Trend& trend) {
  std::erase_if(entries_, [&](const Entry& entry) { return extent.contains(entry.extent); });
  if (trend.constant_for() == kForever) return;
  if (entries_.size() >= kMostEntries) horizon_ = 0;
  if (horizon_ == 0) return;
  varies[extent.name] = true;
  entries_.push_back({extent, trend});
}

}  // namespace caper::rtl
